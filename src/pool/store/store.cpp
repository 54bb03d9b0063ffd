#include "pool/store/store.h"

#include <algorithm>

#include "pool/store/lists.h"
#include "pool/store/schema.h"

namespace fanfold::pool {
namespace {

template <class State>
bool read_state(Database::Rows& row, std::span<const std::string_view> names, State& state) {
  const auto found = std::ranges::find(names, row.get<std::string>());
  if (found != names.end()) state = static_cast<State>(found - names.begin());
  return found != names.end();
}

}  // namespace

Store::Store(const std::string& path) : database_(path) { prepare_tables(database_); }

Store::Counts Store::counts() {
  Counts counts;
  Database::Rows row = database_.query("SELECT jobs, launches, finished FROM counts");
  if (!row.next()) fail<JobError>("the pool's state in `{}` is damaged: it has no counts", database_.path());
  row.read(counts.jobs, counts.launches, counts.finished);
  return counts;
}

std::vector<Job> Store::unfinished() {
  std::vector<Job> jobs = load_all(database_.query("SELECT id FROM jobs WHERE finish_order = 0"));
  for (const Job& job : jobs) written_[job.id] = job.tasks;
  return jobs;
}

std::vector<Job> Store::finished(std::int64_t before, std::int64_t count) {
  return load_all(database_.query(
      "SELECT id FROM jobs WHERE finish_order > 0 AND finish_order < ? ORDER BY finish_order DESC LIMIT ?", before,
      count));
}

std::optional<Job> Store::find(JobId id) {
  Database::Rows row = database_.query(
      "SELECT token, uid, gid, umask, name, queue, priority, preempts, critical, min_ranks, retries, submitted, "
      "admitted, attempt, losses, secret, root, exit_status, message, started, finished, finish_order, state, gids, "
      "variables FROM jobs LEFT JOIN environments ON job = id WHERE id = ?",
      id);
  if (!row.next()) return std::nullopt;
  Job job{.id = id};
  row.read(job.token, job.owner.user, job.owner.group, job.owner.umask, job.name, job.queue, job.priority, job.preempts,
           job.is_critical, job.min, job.retries, job.submitted, job.is_admitted, job.attempt, job.losses, job.secret,
           job.root, job.exit_status, job.message, job.started, job.finished, job.finish_order);
  require(read_state(row, kJobStateNames, job.state), id);
  require(read_list(row, job.owner.groups) && read_list(row, job.environment), id);
  load_roles(job);
  load_tasks(job);
  require(job.min >= 1 && job.min <= std::ssize(job.tasks) && job.is_finished() == (job.finish_order > 0), id);
  return job;
}

std::vector<JobId> Store::submitted_with(const std::string& token, uid_t user) {
  std::vector<JobId> ids;
  Database::Rows rows = database_.query("SELECT id FROM jobs WHERE token = ? AND uid = ? ORDER BY id", token, user);
  while (rows.next()) ids.push_back(rows.get<JobId>());
  return ids;
}

std::vector<Preemption> Store::preemptions_of(JobId id) {
  std::vector<Preemption> all;
  Database::Rows rows = database_.query(
      "SELECT time, victim, for_job, action, whole, ranks FROM preemptions WHERE victim = ?1 OR for_job = ?1 "
      "ORDER BY rowid DESC LIMIT 100",
      id);
  while (rows.next()) {
    Preemption& one = all.emplace_back();
    rows.read(one.time, one.victim, one.for_job, one.action, one.is_whole);
    require(read_list(rows, one.ranks), id);
  }
  std::ranges::reverse(all);
  return all;
}

void Store::save(std::span<const Job* const> jobs, std::span<const Preemption> preemptions, const Counts& counts) {
  database_.run("BEGIN");
  for (const Job* job : jobs) {
    if (!written_.contains(job->id)) insert(*job);
    update(*job);
  }
  for (const Preemption& one : preemptions) {
    database_.run("INSERT INTO preemptions VALUES (?, ?, ?, ?, ?, ?)", one.time, one.victim, one.for_job, one.action,
                  one.is_whole, as_column(one.ranks));
  }
  database_.run("UPDATE counts SET jobs = ?, launches = ?, finished = ?", counts.jobs, counts.launches,
                counts.finished);
  database_.run("COMMIT");
}

void Store::insert(const Job& job) {
  database_.run(
      "INSERT INTO jobs (id, token, uid, gid, umask, name, queue, priority, preempts, critical, min_ranks, retries, "
      "submitted, gids) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      job.id, job.token, job.owner.user, job.owner.group, job.owner.umask, job.name, job.queue, job.priority,
      job.preempts, job.is_critical, job.min, job.retries, job.submitted, as_column(job.owner.groups));
  database_.run("INSERT INTO environments VALUES (?, ?)", job.id, as_column(job.environment));
  for (std::size_t number = 0; number < job.roles.size(); ++number) {
    const RoleSpec& spec = job.roles[number];
    database_.run("INSERT INTO roles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", job.id, number, spec.role.name,
                  spec.replicas, spec.role.min, spec.role.priority, spec.role.preemptable, spec.folder, spec.grace,
                  as_column(spec.role.request), as_column(spec.role.node_selector), as_column(spec.command),
                  as_column(spec.environment));
  }
}

void Store::update(const Job& job) {
  database_.run(
      "UPDATE jobs SET state = ?, admitted = ?, attempt = ?, losses = ?, secret = ?, root = ?, exit_status = ?, "
      "message = ?, started = ?, finished = ?, finish_order = ? WHERE id = ?",
      name_of(job.state), job.is_admitted, job.attempt, job.losses, job.is_finished() ? std::string() : job.secret,
      job.root, job.exit_status, job.message, job.started, job.finished, job.finish_order, job.id);
  std::vector<Task>& written = written_[job.id];
  for (std::size_t rank = 0; rank < job.tasks.size(); ++rank) {
    const Task& task = job.tasks[rank];
    if (rank < written.size() && written[rank] == task) continue;
    database_.run("REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", job.id, rank, name_of(task.state),
                  task.role, task.node, task.launch, task.is_late, task.losses, task.exit_status, as_column(task.cpus),
                  as_column(task.gpus));
  }
  written = job.tasks;
  if (!job.is_finished()) return;
  written_.erase(job.id);
  database_.run("DELETE FROM environments WHERE job = ?", job.id);
  database_.run("UPDATE roles SET variables = NULL WHERE job = ?", job.id);
}

void Store::load_roles(Job& job) {
  Database::Rows rows = database_.query(
      "SELECT name, replicas, min_ranks, priority, preemptable, folder, grace, request, node_selector, command, "
      "variables FROM roles WHERE job = ? ORDER BY number",
      job.id);
  while (rows.next()) {
    RoleSpec& spec = job.roles.emplace_back();
    sched::Role& role = spec.role;
    rows.read(role.name, spec.replicas, role.min, role.priority, role.preemptable, spec.folder, spec.grace);
    require(read_list(rows, role.request) && read_list(rows, role.node_selector), job.id);
    require(read_list(rows, spec.command) && read_list(rows, spec.environment) && !spec.command.empty(), job.id);
  }
}

void Store::load_tasks(Job& job) {
  Database::Rows rows = database_.query(
      "SELECT role, node, launch, late, losses, exit_status, state, cpus, gpus FROM tasks WHERE job = ? ORDER BY rank",
      job.id);
  while (rows.next()) {
    Task& task = job.tasks.emplace_back();
    rows.read(task.role, task.node, task.launch, task.is_late, task.losses, task.exit_status);
    require(read_state(rows, kTaskStateNames, task.state), job.id);
    require(read_list(rows, task.cpus) && read_list(rows, task.gpus), job.id);
    require(task.role >= 0 && task.role < std::ssize(job.roles) && task.is_live() == (task.launch > 0), job.id);
  }
}

std::vector<Job> Store::load_all(Database::Rows ids) {
  std::vector<Job> jobs;
  while (ids.next()) jobs.push_back(find(ids.get<JobId>()).value());
  return jobs;
}

void Store::require(bool is_sound, JobId id) const {
  if (!is_sound) fail<JobError>("the pool's state in `{}` is damaged at job {}", database_.path(), id);
}

}  // namespace fanfold::pool
