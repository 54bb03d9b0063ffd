#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sched/config.h"
#include "sched/snapshot.h"

// The YAML that users of Volcano and Kubernetes bring. Every function here throws InputError for a mistake in it, and
// the message begins with FILE:LINE:COLUMN.
namespace fanfold::pool::volcano {

inline constexpr int kMostTasksInJob = 100'000;

// A name that refers to another document, and where it was written.
struct Reference {
  std::string name;  // empty if none was given
  std::string place;
};

struct PriorityClass {
  std::string name;
  std::int64_t value = 0;
  bool global_default = false;
  bool preempts = true;
};

struct Container {
  std::string name;
  std::vector<std::string> command;  // `command` and then `args`, with $(NAME) expanded; empty without `command`
  std::vector<std::pair<std::string, std::string>> environment;
  std::string working_directory;
  std::string place;
};

// What a role's pod template says beyond what the scheduler needs.
struct Pod {
  std::vector<Container> containers;
  std::optional<std::int64_t> grace_seconds;
  Reference priority_class;
  bool has_own_priority = false;  // from `volcano.sh/task-priority`, which overrides the class
};

struct Job {
  // Its tasks are pending, role by role. Its name is NAMESPACE/NAME only where two jobs would otherwise share one.
  // Priorities are 0 until apply_priority_classes().
  sched::Job job;
  std::vector<Pod> pods;  // one for each role
  std::string name_space = "default";
  Reference queue;
  Reference priority_class;
  int max_retry = 3;
  double arrival_seconds = 0;
  std::optional<double> duration_seconds;
  std::string place;
};

struct IgnoredField {
  std::string place;
  std::string document;  // "Job train"
  std::string path;      // "spec.tasks[0].template.spec.volumes"; empty if the whole document is ignored
  std::string help;      // "did you mean `replicas`?", or empty

  // "job.yaml:9:7: Job train: `spec.volumes` is ignored"
  [[nodiscard]] std::string message() const;
};

struct Documents {
  std::vector<sched::Node> nodes;
  std::vector<sched::Queue> queues;             // `default` is always among them
  std::vector<PriorityClass> priority_classes;  // and so are system-cluster-critical and system-node-critical
  std::vector<Job> jobs;
  std::optional<sched::Config> config;  // checked
  std::vector<IgnoredField> ignored;
};

// Some fields mean something to only one of these, and the other reports them as ignored.
enum class Purpose : std::uint8_t { run, simulate };

struct File {
  std::string name;
  std::string text;
};

// With no files, the result holds the built-in queue and classes.
[[nodiscard]] Documents parse_documents(std::span<const File> files, Purpose purpose);
// `-` is standard input.
[[nodiscard]] Documents read_documents(std::span<const std::string> paths, Purpose purpose);

// Sets the priorities of the job and its roles, `preempts` and `critical`.
void apply_priority_classes(Job& job, std::span<const PriorityClass> classes);
// Throws unless the job's queue is one of these.
void check_queue(const Job& job, std::span<const sched::Queue> queues);

// "worker-0", "worker-1", ...: one for each task.
[[nodiscard]] std::vector<std::string> task_names(const sched::Job& job);

}  // namespace fanfold::pool::volcano
