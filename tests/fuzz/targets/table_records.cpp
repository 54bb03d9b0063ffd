// The records from which `shuffle` and `apply` resume.
#include <atomic>
#include <filesystem>

#include "base/error.h"
#include "fanfold/apply.h"
#include "table/write/checksum.h"
#include "table/write/resume_record.h"
#include "targets/entries.h"
#include "targets/journal_pieces.h"

namespace fanfold::fuzz {
namespace {

const JobFacts kFacts{{"--by", "k"}, {"--partitions", "4"}};
constexpr std::string_view kPart = "a finished part";

struct Staged {
  Staged() {
    folder.staging().create();
    PartFile part = folder.create_part("part-0");
    part.write(kPart);
    part.close();
  }
  [[nodiscard]] std::string path_of(std::string_view name) { return text("{}/{}", folder.staging().path(), name); }

  AtomicFolder folder{(empty_folder("job"), "job/out")};
};

// The input is rank 0's journal, and also that of a rank to which it may refer.
void run_table(std::string_view input) {
  Staged staged;
  const std::string journal = journal_of(pieces_of(input));
  write_file(staged.path_of("journal"), journal);
  write_file(staged.path_of("guest"), journal);
  table::ResumeRecord record(staged.folder.staging(), &staged.folder, "out");
  record.begin(kFacts, true);
  for (const table::SavedPartition& kept : record.kept())
    expect(kept.journal.find("/../") == std::string::npos, "a record refers only to its own folder");
  table::replay(record.kept(), "out", [](std::uint32_t /*partition*/, std::string_view /*bytes*/) {});
}

Seeds seeds_of_table() {
  Staged staged;
  table::Checksum checksum;
  checksum.add(kPart);
  table::Journal journal(staged.path_of("journal"), "out");
  journal.create(kFacts);
  journal.save(2, {{"given up"}});
  journal.start_attempt();
  journal.save(0, {{"saved"}});
  journal.mark_finished(0, {{{"part-0", kPart.size(), checksum.value()}}});
  journal.mark_finished(1, {}, "guest");
  return {pieces_of_journal(read_file(staged.path_of("journal")))};
}

constexpr std::string_view kFunction = R"(
#' @rows B: terms(X)
#' @rows fitted: input
#' @rows ahead: future
f = function(Matrix[Double] X) return (Matrix[Double] B, Matrix[Double] fitted, Matrix[Double] ahead, String s, Integer n) {
  if (nrow(X) == 1) stop("too few")
  B = t(X[1, ]); fitted = X; ahead = X[1:2, 1]; s = "text"; n = nrow(X)
})";

constexpr int kShapes = 6;

ApplyOptions job_of_shape(int shape) {
  [[maybe_unused]] static const bool is_written =
      (write_file("groups.csv", "k,j,day,x,y\na,1,2024-01-01,1,2\na,1,2024-01-02,3,4\nb,2,2024-01-01,5,6\n"), true);
  ApplyOptions job{
      {.inputs = {"groups.csv"}, .by = {"k", "j"}, .output = "job/out.arrow", .resume = true, .threads = 1}};
  job.quiet = true;
  job.source = kFunction;
  job.arguments = {{"X", "x,y"}};
  job.fuse = false;
  job.wide = shape == 1;
  if (shape == 2) job.per_row = {"fitted"};
  if (shape == 3) job.long_returns = {"B"};
  if (shape == 4) job.long_returns = {"ahead"};
  if (shape >= 4) job.time = "day";
  return job;
}

const std::string kJournal = "job/.out.arrow.partial/journal";

// Of the job, stopped just before it writes its output.
const std::string& true_journal(int shape) {
  static std::array<std::string, kShapes> journals;
  if (!journals.at(shape).empty()) return journals.at(shape);
  std::atomic<bool> stop = false;
  ApplyOptions job = job_of_shape(shape);
  job.control = {&stop, [&](std::string_view phase, std::int64_t, std::int64_t) { stop = stop || phase == "write"; }};
  empty_folder("job");
  try {
    apply(job);
  } catch (const Cancelled&) {
    return journals.at(shape) = pieces_of_journal(read_file(kJournal));
  }
  bug("a job was not stopped");
}

// A whole job is resumed. The first byte chooses its shape, and the pieces are the entries after its facts.
void run_apply(std::string_view input) {
  const int shape = take<std::uint8_t>(input) % kShapes;
  std::vector<std::string_view> pieces = pieces_of(input);
  pieces.insert(pieces.begin(), pieces_of(true_journal(shape)).front());
  empty_folder("job");
  empty_folder(std::filesystem::path(kJournal).parent_path());
  write_file(kJournal, journal_of(pieces));
  apply(job_of_shape(shape));
}

Seeds seeds_of_apply() {
  Seeds seeds;
  for (char shape = 0; shape < kShapes; ++shape) {
    const std::vector<std::string_view> pieces = pieces_of(true_journal(shape));
    seeds.push_back(shape + joined(std::vector<std::string>(pieces.begin() + 1, pieces.end())));
  }
  return seeds;
}

}  // namespace

Entry table_record() { return {'t', run_table, seeds_of_table}; }
Entry apply_record() { return {'a', run_apply, seeds_of_apply}; }

}  // namespace fanfold::fuzz
