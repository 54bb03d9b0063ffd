#include "base/counted.h"
#include "base/error.h"
#include "sched/placement/need.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/predicates.h"
#include "sched/reasons/reasons.h"
#include "sched/reasons/wording.h"

namespace fanfold::sched {
namespace {

std::string why_invalid(const Session& session, int id) {
  const JobInfo& job = session.jobs[id];
  std::vector<int> gaps = job.role_gaps;
  for (const int task : unplaced_tasks(session, id)) {
    if (!gaps.empty()) --gaps[session.tasks[task].role];
  }
  for (std::size_t r = 0; r < gaps.size(); ++r) {
    if (gaps[r] <= 0) continue;
    const Role& role = job.spec->roles[r];
    return text("needs {} of `{}`, but has only {} that can run", counted(role.min, "task"), role.name,
                role.min - gaps[r]);
  }
  return text("needs {}, but has only {} that can run", counted(job.spec->min, "task"),
              job.end_task - job.first_task - job.count(TaskState::failed));
}

std::optional<std::string> why_group_is_too_large(const Session& session, Need::Group group) {
  const Shape& shape = session.shapes[group.shape];
  const std::string labels = labelled(session, shape);
  bool has_node = false;
  Amounts largest;
  std::int64_t slots = 0;
  for (const NodeInfo& node : session.nodes) {
    if (!passes_predicates(session, shape, node)) continue;
    has_node = true;
    largest.raise_to(node.capacity);
    slots += shape.request.times_in(node.capacity, group.count);
  }
  if (slots >= group.count) return std::nullopt;
  if (!has_node) return text("there is no node{} that takes tasks", labels);
  if (const Amounts excess = shape.request.beyond(largest); !excess.is_nothing()) {
    return text("a task needs {}, but no node{} has more than {}", amounts_text(session, shape.request, excess), labels,
                amounts_text(session, largest, excess));
  }
  const std::string request = amounts_text(session, shape.request);
  if (slots == 0) return text("a task needs {}, but no node{} has all of that", request, labels);
  return text("needs {} of {} at once, but the nodes{} have room for only {}", counted(group.count, "task"), request,
              labels, slots);
}

std::string why_too_large(const Session& session, const Need& need) {
  for (const Need::Group group : need.groups) {
    if (auto reason = why_group_is_too_large(session, group)) return *reason;
  }
  if (const Amounts excess = need.total.beyond(session.total); !excess.is_nothing()) {
    return text("needs {} at once, but the nodes have {} in all", amounts_text(session, need.total, excess),
                amounts_text(session, session.total, excess));
  }
  return text("no way was found to fit its {} on the nodes together", counted(std::ssize(need.tasks), "task"));
}

std::string why_over_limit(const Session& session, const Need& need) {
  const QueueInfo& queue = session.queue_of(need.job);
  const Amounts excess = need.total.beyond(queue.limit);
  const bool is_capability = !need.total.fits(session.amounts_of(queue.spec->capability, kUnlimited));
  return text("needs {} at once, but {} queue `{}` {} {}", amounts_text(session, need.total, excess),
              is_capability ? "the capability of" : "the guarantees of other queues leave", queue.spec->name,
              is_capability ? "allows" : "only", amounts_text(session, queue.limit, excess));
}

}  // namespace

std::optional<std::string> why_impossible(Session& session, int job) {
  const JobInfo& info = session.jobs[job];
  if (!session.has_known_queue(job)) return text("there is no queue `{}`", info.spec->queue);
  if (!session.queue_of(job).spec->open) return text("queue `{}` is closed", info.spec->queue);
  if (gang::is_pipelined(info)) return std::nullopt;
  for (const Need& need : feasible_minimums(session, job)) {
    if (!missing_action(session, need.total)) return std::nullopt;
  }

  const std::vector<Need> needs = minimums(session, job);
  if (needs.empty()) return why_invalid(session, job);
  std::optional<std::string> reason;
  for (const Need& need : needs) {
    if (!fits_empty_nodes(session, need)) {
      reason = why_too_large(session, need);
    } else {
      reason = fits_limit(session, need) ? missing_action(session, need.total) : why_over_limit(session, need);
    }
    if (!reason) break;
  }
  return reason;
}

std::string why_not_admitted(const Session& session, const QueueInfo& queue, const Amounts& lack) {
  return text("is not admitted yet: queue `{}` is full with the jobs ahead of it, and it needs {}", queue.spec->name,
              amounts_text(session, lack, true));
}

}  // namespace fanfold::sched
