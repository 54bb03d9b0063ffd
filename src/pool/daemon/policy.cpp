#include "pool/daemon/policy.h"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "base/suggest.h"

namespace fanfold::pool {
namespace {

void check_text(const std::string& given, const char* what, std::size_t most_bytes = kMostRequestBytes) {
  if (given.find('\0') != std::string::npos) fail<InputError>("{} holds a zero byte", what);
  if (given.size() > most_bytes) fail<InputError>("{} is longer than {} bytes", what, most_bytes);
}

void check_name(const std::string& name, const char* what) {
  constexpr std::size_t kLongestName = 512;
  check_text(name, what, kLongestName);
}

void check_variables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    check_text(name, "a variable's name");
    check_text(value, "a variable");
    if (name.empty() || name.find('=') != std::string::npos) fail<InputError>("`{}` cannot name a variable", name);
  }
}

// As in Kubernetes.
void check_priority(std::int64_t priority) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (priority >= Limits::min() && priority <= Limits::max()) return;
  fail<InputError>("a priority must be from {} to {}, not {}", Limits::min(), Limits::max(), priority);
}

void check_role(const SubmittedRole& submitted) {
  // So that no sum over tasks can overflow.
  constexpr std::int64_t kMostAmount = std::int64_t{1} << 46;
  const RoleSpec& spec = submitted.spec;
  check_name(spec.role.name, "a task's name");
  check_priority(spec.role.priority);
  if (spec.role.min < 0 || spec.role.min > spec.replicas) {
    fail<InputError>("task `{}` has a minimum of {} among {} ranks", spec.role.name, spec.role.min, spec.replicas);
  }
  if (spec.command.empty() || spec.command[0].empty()) fail<InputError>("the command is empty");
  for (const std::string& word : spec.command) check_text(word, "the command");
  check_text(spec.folder, "the working folder");
  if (!spec.folder.starts_with('/')) fail<InputError>("the working folder `{}` is not absolute", spec.folder);
  check_variables(spec.environment);
  for (const auto& [resource, amount] : spec.role.request) {
    check_name(resource, "a resource's name");
    if (amount < 0 || amount > kMostAmount) fail<InputError>("the request for {} is beyond any node", resource);
  }
  for (const auto& [label, value] : spec.role.node_selector) check_name(label + value, "a node selector");
  if (submitted.grace && !(*submitted.grace >= 0 && *submitted.grace <= kMostGraceSeconds)) {
    fail<InputError>("a grace period must be from 0 to {} seconds", kMostGraceSeconds);
  }
}

void check_job(const SubmittedJob& job) {
  check_name(job.name, "the job's name");
  check_priority(job.priority.value_or(0));
  if (job.retries < 0) fail<InputError>("the number of retries is negative");
  std::int64_t ranks = 0;
  for (const SubmittedRole& role : job.roles) {
    check_role(role);
    ranks += role.spec.replicas;
  }
  if (ranks < 1 || ranks > kMostRanks) fail<InputError>("a job has from 1 to {} ranks, not {}", kMostRanks, ranks);
  if (job.min < 1 || job.min > ranks) {
    fail<InputError>("the minimum is {}, but the job has {}", job.min, counted(ranks, "rank"));
  }
}

template <class Named>
const Named& find_named(const std::vector<Named>& all, const std::string& name, const char* kind) {
  const auto found = std::ranges::find(all, name, &Named::name);
  if (found != all.end()) return *found;
  std::vector<std::string> names;
  std::string list;
  for (const Named& one : all) {
    names.push_back(one.name);
    list += text("{}`{}`", list.empty() ? "" : ", ", one.name);
  }
  const auto near = similar_name(name, names);
  fail<InputError>("the pool has no {} `{}`; {}", kind, name,
                   near ? text("did you mean `{}`?", *near) : text("it has {}", list));
}

// With the priorities of its classes.
sched::Job classified(const SubmittedJob& submitted, const std::vector<volcano::PriorityClass>& classes) {
  const auto known = [&](const std::string& name) {
    if (!name.empty()) find_named(classes, name, "priority class");
    return volcano::Reference{.name = name};
  };
  volcano::Job job{.name_space = submitted.name_space, .priority_class = known(submitted.priority_class)};
  for (const SubmittedRole& role : submitted.roles) {
    job.job.roles.push_back(role.spec.role);
    job.pods.push_back({.priority_class = known(role.priority_class), .has_own_priority = role.has_own_priority});
  }
  volcano::apply_priority_classes(job, classes);
  return job.job;
}

}  // namespace

Job Policy::job_for(const Submit& submit, const SubmittedJob& submitted, const Identity& submitter,
                    std::vector<std::string>& warnings) const {
  check_name(submit.token, "the token");
  check_variables(submit.environment);
  check_job(submitted);
  if (!find_named(queues, submitted.queue, "queue").open) fail<InputError>("the queue `{}` is closed", submitted.queue);
  const sched::Job ranked = classified(submitted, classes);
  Job job{.token = submit.token,
          .owner = submitter,
          .name = submitted.name,
          .queue = submitted.queue,
          .priority = submitted.priority.value_or(ranked.priority),
          .preempts = ranked.preempts,
          .is_critical = ranked.critical,
          .min = submitted.min,
          .retries = submitted.retries,
          .environment = submit.environment};
  job.owner.umask = submit.umask & 0777U;

  // A guest may not put a job beyond the reach of preemption.
  const bool is_guest = submitter.user != geteuid();
  if (is_guest && job.is_critical) fail<InputError>("only the pool's own user may submit a critical job");
  for (std::size_t number = 0; number < submitted.roles.size(); ++number) {
    RoleSpec& spec = job.roles.emplace_back(submitted.roles[number].spec);
    spec.role = ranked.roles[number];
    spec.grace = submitted.roles[number].grace.value_or(grace);
    if (is_guest && spec.grace > grace) {
      warnings.push_back(text("the grace period is cut to the pool's {} s", grace));
      spec.grace = grace;
    }
    if (is_guest && !std::exchange(spec.role.preemptable, true)) {
      warnings.emplace_back("`volcano.sh/preemptable` is ignored, since only the pool's own user may turn it off");
    }
    job.tasks.insert(job.tasks.end(), spec.replicas, {.role = static_cast<int>(number)});
  }
  return job;
}

}  // namespace fanfold::pool
