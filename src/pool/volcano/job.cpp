#include <algorithm>
#include <set>

#include "base/counted.h"
#include "base/error.h"
#include "pool/volcano/kinds.h"

namespace fanfold::pool::volcano {
namespace {

void read_tasks(Field& tasks, bool preemptable, Purpose purpose, Job& read) {
  sched::Job& job = read.job;
  std::set<std::string> names;
  for (Field& task : tasks.required().items()) {
    const int index = static_cast<int>(job.roles.size());
    sched::Role& role = job.roles.emplace_back();
    role.name = task.required()["name"].name(text("default{}", index));
    if (!names.insert(role.name).second) task["name"].refuse(text("another task is called `{}`", role.name));
    const std::int64_t replicas = task["replicas"].integer(0, kMostTasksInJob).value_or(1);
    if (std::ssize(job.tasks) + replicas > kMostTasksInJob)
      task["replicas"].refuse(text("a job has at most {}", counted(kMostTasksInJob, "task")));
    job.tasks.insert(job.tasks.end(), replicas, {.role = index});
    role.min = static_cast<int>(task["minAvailable"].integer(0, kMostInteger).value_or(replicas));
    if (role.min > replicas) task["minAvailable"].refuse(text("is more than its {}", counted(replicas, "replica")));
    role.preemptable = preemptable;
    read.pods.push_back(read_pod(task["template"].required(), role, purpose));
  }
  if (job.tasks.empty()) tasks.refuse("has no replicas, so there is nothing to run");
}

int sum_of_minimums(const sched::Job& job) {
  int sum = 0;
  for (const sched::Role& role : job.roles) sum += role.min;
  return sum;
}

// Where the roles' minimums add up to more than the job's, the job's wins. Those that were only defaults go first.
void read_minimum(Field& spec, sched::Job& job) {
  Field& given = spec["minAvailable"];
  job.min = std::max(1, static_cast<int>(given.integer(0, kMostInteger).value_or(sum_of_minimums(job))));
  if (job.min > std::ssize(job.tasks))
    given.refuse(text("is more than the job's {}", counted(std::ssize(job.tasks), "replica")));
  for (const bool were_written : {false, true}) {
    if (sum_of_minimums(job) <= job.min) return;
    auto role = job.roles.begin();
    for (Field& task : spec["tasks"].items()) {
      if (static_cast<bool>(task["minAvailable"]) == were_written) {
        role->min = 0;
        task["minAvailable"].ignore("the job's `minAvailable` is less than the sum of its tasks'");
      }
      ++role;
    }
  }
}

template <class Named>
const Named& find_named(const Reference& reference, std::span<const Named> all, std::string_view kind) {
  const auto found = std::ranges::find(all, reference.name, &Named::name);
  if (found != all.end()) return *found;
  std::vector<std::string> names;
  for (const Named& each : all) names.push_back(each.name);
  fail<InputError>("{}: there is no {} `{}`; {}", reference.place, kind, reference.name,
                   help_with_name(reference.name, names));
}

bool is_critical(const Reference& priority_class) {
  return priority_class.name == "system-cluster-critical" || priority_class.name == "system-node-critical";
}

}  // namespace

Job read_job(Field& document, std::string name, Purpose purpose) {
  Field& metadata = document["metadata"];
  Field& spec = document["spec"].required();
  Job read{.job = {.name = std::move(name), .queue = spec["queue"].name("default")},
           .name_space = metadata["namespace"].name("default"),
           .priority_class = {spec["priorityClassName"].name(), spec["priorityClassName"].place()},
           .place = document.place()};
  read.queue = {read.job.queue, spec["queue"].place()};
  if (spec["schedulerName"].string("volcano") != "volcano") spec["schedulerName"].ignore();
  read_tasks(spec["tasks"], read_preemptable(metadata, true), purpose, read);
  read_minimum(spec, read.job);
  if (purpose == Purpose::run) {
    read.max_retry = static_cast<int>(spec["maxRetry"].integer(0, kMostInteger).value_or(read.max_retry));
  } else {
    read.arrival_seconds = metadata["annotations"]["fanfold/arrival"].number(0, kMostSeconds).value_or(0);
    read.duration_seconds = metadata["annotations"]["fanfold/duration"].number(0, kMostSeconds);
  }
  return read;
}

void apply_priority_classes(Job& job, std::span<const PriorityClass> classes) {
  const auto fallback = std::ranges::find(classes, true, &PriorityClass::global_default);
  PriorityClass chosen = fallback == classes.end() ? PriorityClass{} : *fallback;
  if (!job.priority_class.name.empty()) chosen = find_named(job.priority_class, classes, "PriorityClass");
  job.job.priority = chosen.value;
  job.job.preempts = chosen.preempts;
  job.job.critical = job.name_space == "kube-system" || is_critical(job.priority_class);

  for (std::size_t at = 0; at < job.pods.size(); ++at) {
    const Pod& pod = job.pods[at];
    const PriorityClass& own =
        pod.priority_class.name.empty() ? chosen : find_named(pod.priority_class, classes, "PriorityClass");
    if (!pod.has_own_priority) job.job.roles[at].priority = own.value;
    // A gang starts and stops as one, so what holds for a pod holds for its job.
    job.job.preempts = job.job.preempts && own.preempts;
    job.job.critical = job.job.critical || is_critical(pod.priority_class);
  }
}

void check_queue(const Job& job, std::span<const sched::Queue> queues) { find_named(job.queue, queues, "Queue"); }

std::vector<std::string> task_names(const sched::Job& job) {
  std::vector<int> counts(job.roles.size());
  std::vector<std::string> names;
  for (const sched::Task& task : job.tasks)
    names.push_back(text("{}-{}", job.roles[task.role].name, counts[task.role]++));
  return names;
}

}  // namespace fanfold::pool::volcano
