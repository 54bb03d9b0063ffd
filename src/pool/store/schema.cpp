#include "pool/store/schema.h"

#include "base/error.h"

namespace fanfold::pool {
namespace {

constexpr std::int64_t kApplication = 0x6666706c;  // "ffpl"
constexpr std::int64_t kFormat = 1;

// Each BLOB is a list, as lists.h has them.
constexpr const char* kTables = R"(
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, token TEXT, uid INTEGER, gid INTEGER, umask INTEGER, name TEXT, queue TEXT, priority INTEGER,
  preempts INTEGER, critical INTEGER, min_ranks INTEGER, retries INTEGER, submitted REAL, gids BLOB,
  state TEXT, admitted INTEGER, attempt INTEGER, losses INTEGER, secret TEXT, root TEXT, exit_status INTEGER,
  message TEXT, started REAL, finished REAL, finish_order INTEGER DEFAULT 0);
CREATE INDEX jobs_by_token ON jobs (token);
CREATE INDEX jobs_by_finish ON jobs (finish_order);
CREATE TABLE environments (job INTEGER PRIMARY KEY, variables BLOB);
CREATE TABLE roles (
  job INTEGER, number INTEGER, name TEXT, replicas INTEGER, min_ranks INTEGER, priority INTEGER, preemptable INTEGER,
  folder TEXT, grace REAL, request BLOB, node_selector BLOB, command BLOB, variables BLOB, PRIMARY KEY (job, number));
CREATE TABLE tasks (
  job INTEGER, rank INTEGER, state TEXT, role INTEGER, node TEXT, launch INTEGER, late INTEGER, losses INTEGER,
  exit_status INTEGER, cpus BLOB, gpus BLOB, PRIMARY KEY (job, rank)) WITHOUT ROWID;
CREATE TABLE preemptions (time REAL, victim INTEGER, for_job INTEGER, action TEXT, whole INTEGER, ranks BLOB);
CREATE INDEX preemptions_by_victim ON preemptions (victim);
CREATE INDEX preemptions_by_winner ON preemptions (for_job);
CREATE TABLE counts (jobs INTEGER, launches INTEGER, finished INTEGER);
INSERT INTO counts VALUES (0, 0, 0);
)";

}  // namespace

void prepare_tables(Database& database) {
  // With one connection, the log needs no shared memory, which a network file system would lack.
  database.run_script("PRAGMA locking_mode = EXCLUSIVE");
  const bool is_new = database.number("SELECT count(*) FROM sqlite_master") == 0;
  if (!is_new && database.number("PRAGMA application_id") != kApplication) {
    fail<InputError>("`{}` is not a pool's state", database.path());
  }
  if (const std::int64_t format = database.number("PRAGMA user_version"); !is_new && format != kFormat) {
    fail<InputError>("`{}` has format {}, but this fanfold reads format {}; use a newer fanfold, or another --state",
                     database.path(), format, kFormat);
  }
  database.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
  if (!is_new) return;
  database.run_script(
      text("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", kTables, kApplication, kFormat));
}

}  // namespace fanfold::pool
