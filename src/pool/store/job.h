#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pool/nodes/nodes.h"
#include "sched/snapshot.h"

// All that the pool remembers of a job. Times are Unix seconds.
namespace fanfold::pool {

using JobId = std::int64_t;
using Variables = std::map<std::string, std::string>;

// Some ranks in a row that run the same command.
struct RoleSpec {
  sched::Role role;
  int replicas = 1;
  std::vector<std::string> command;
  Variables environment;  // on top of the job's
  std::string folder;
  double grace = 0;
};

enum class TaskState : std::uint8_t {
  pending,
  promised,  // room that is still being vacated
  running,
  stopping,
  succeeded,
  failed,
  stopped,  // with the rest of its gang
  skipped,  // a surplus task that will not start again
};
inline constexpr auto kTaskStateNames = std::to_array<std::string_view>(
    {"pending", "promised", "running", "stopping", "succeeded", "failed", "stopped", "skipped"});

// In the three that follow `running`, the job waits for its last task to be gone.
enum class JobState : std::uint8_t { pending, running, requeuing, failing, cancelling, succeeded, failed, cancelled };
inline constexpr auto kJobStateNames = std::to_array<std::string_view>(
    {"pending", "running", "requeuing", "failing", "cancelling", "succeeded", "failed", "cancelled"});

inline std::string name_of(TaskState state) { return std::string(kTaskStateNames.at(static_cast<std::size_t>(state))); }
inline std::string name_of(JobState state) { return std::string(kJobStateNames.at(static_cast<std::size_t>(state))); }

struct Task {
  [[nodiscard]] bool is_live() const { return state == TaskState::running || state == TaskState::stopping; }
  [[nodiscard]] bool is_waiting() const { return state == TaskState::pending || state == TaskState::promised; }
  // It has come to its own end.
  [[nodiscard]] bool is_done() const { return state == TaskState::succeeded || state == TaskState::failed; }
  bool operator==(const Task&) const = default;

  int role = 0;
  TaskState state = TaskState::pending;
  std::string node;
  std::int64_t launch = 0;  // while it is live
  std::map<int, int> cpus;  // thousandths of each
  std::vector<int> gpus;
  bool is_late = false;
  int losses = 0;
  std::optional<int> exit_status;
};

struct Job {
  [[nodiscard]] bool is_finished() const { return state >= JobState::succeeded; }

  JobId id = 0;
  std::string token;  // of its submission, so that a repeated one adds nothing
  Identity owner;
  std::string name;
  std::string queue;
  std::int64_t priority = 0;
  bool preempts = true;
  bool is_critical = false;
  int min = 1;
  int retries = 0;
  Variables environment;
  std::vector<RoleSpec> roles;

  JobState state = JobState::pending;
  bool is_admitted = false;
  int attempt = 0;
  int losses = 0;
  std::string secret;  // these two belong to the attempt
  std::string root;    // the address of rank 0's node
  std::optional<int> exit_status;
  std::string message;  // why it was last stopped
  double submitted = 0;
  std::optional<double> started;
  std::optional<double> finished;
  std::int64_t finish_order = 0;  // from 1
  std::vector<Task> tasks;        // by rank
};

struct Preemption {
  double time = 0;
  JobId victim = 0;
  JobId for_job = 0;
  std::string action;
  std::vector<int> ranks;
  bool is_whole = false;
};

}  // namespace fanfold::pool
