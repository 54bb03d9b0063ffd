#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pool/store/database.h"
#include "pool/store/job.h"

namespace fanfold::pool {

// The pool's jobs on disk. Its memory grows only with those that are unfinished.
class Store {
 public:
  // How many there have ever been. Each numbers the next.
  struct Counts {
    std::int64_t jobs = 0;
    std::int64_t launches = 0;
    std::int64_t finished = 0;
  };

  explicit Store(const std::string& path);

  Counts counts();
  std::vector<Job> unfinished();
  // At most `count`, the latest first, of those whose finish_order is less than `before`.
  std::vector<Job> finished(std::int64_t before, std::int64_t count);
  std::optional<Job> find(JobId id);
  std::vector<JobId> submitted_with(const std::string& token, uid_t user);
  // The latest in which the job was on either side, oldest first.
  std::vector<Preemption> preemptions_of(JobId id);

  // All or nothing, and on the disk itself when it returns. A finished job loses its environment and its secret.
  void save(std::span<const Job* const> jobs, std::span<const Preemption> preemptions, const Counts& counts);

 private:
  void insert(const Job& job);
  void update(const Job& job);
  void load_roles(Job& job);
  void load_tasks(Job& job);
  std::vector<Job> load_all(Database::Rows ids);
  void require(bool is_sound, JobId id) const;

  Database database_;
  std::map<JobId, std::vector<Task>> written_;  // so that one task's change does not rewrite its gang
};

}  // namespace fanfold::pool
