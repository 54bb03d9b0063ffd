// The actions that evict: preempt and reclaim. They differ only in whom they may take room from.

#include <tuple>
#include <utility>

#include "sched/actions/actions.h"
#include "sched/placement/placing.h"
#include "sched/placement/victim_rules.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

// The order in which victims are spared. A gang's core comes before its surplus.
bool is_dearer(const Victim& a, const Victim& b) {
  return std::tuple(a.priority, a.source, a.loss, -a.tasks[0]) > std::tuple(b.priority, b.source, b.loss, -b.tasks[0]);
}

// One statement, which pipelines the whole need or changes nothing.
//
// Each task takes the cheapest room in the whole cluster. With identical tasks, a node has a fixed number of places at
// each price, and taking one takes no other away. So no price is paid while those below it would suffice, and whether
// a victim can be spared is known exactly from whether the tasks that it would displace find free room.
class Preemption {
 public:
  Preemption(Session& session, const Need& need, Scope scope, Amounts ceiling)
      : session_(session),
        need_(need),
        scope_(scope),
        ceiling_(std::move(ceiling)),
        rules_(session, need, scope),
        statement_(session) {}

  bool run() {
    if (!session_.jobs[need_.job].spec->preempts || !rules_.may_have_victims() || is_quota_held()) return false;
    for (const int task : need_.tasks) {
      if (!place_task(session_, statement_, task, need_.core) && !place_by_evicting(task)) return false;
    }
    if (!evict_for_quota()) return false;
    spare_all_that_can_be();
    commit();
    return true;
  }

 private:
  [[nodiscard]] Amounts headroom() const { return proportion::headroom(session_, need_.job, ceiling_); }

  [[nodiscard]] bool is_quota_held() const {
    const Amounts held = held_from(need_.job, session_.queue_of(need_.job).holds);
    const Amounts left = headroom();
    return need_.total.any_requested([&](std::size_t r) { return held[r] > 0 && left[r] < 0; });
  }

  bool place_by_evicting(int task) {
    const auto choice = rules_.cheapest_room(task);
    if (!choice) return false;
    count_attempt(choice->node);
    for (const int victim : choice->tasks) evict(victim);
    statement_.pipeline(task, choice->node, need_.core);
    return true;
  }

  void count_attempt(int node) {
    if (scope_ == Scope::other_queues) return;
    ++session_.decisions.preemption_attempts;
    session_.decisions.preemption_victims = node < 0 ? 0 : rules_.permitted_on(node);
  }

  // A task of a gang's core takes all of its job's tasks with it.
  void evict(int task) {
    if (session_.tasks[task].core) {
      const auto is_surplus = [](const TaskInfo& other) { return other.is_placed() && !other.core; };
      for (const int surplus : session_.tasks_of(session_.tasks[task].job, is_surplus)) evict(surplus);
    }
    victims_.push_back(rules_.victim_of(task));
    for (const int each : victims_.back().tasks) {
      before_.emplace(each, session_.tasks[each]);
      statement_.evict(each);
    }
  }

  // In a full queue, a victim on any node makes room. They are taken lowest priority first, and within that by source.
  bool evict_for_quota() {
    if (!need_.total.overdraws(headroom())) return true;
    const std::vector<int> own_job = {need_.job};
    const std::vector<int>& jobs = scope_ == Scope::job ? own_job : session_.queue_of(need_.job).jobs;
    const auto priority_of = [&](int job) { return session_.jobs[job].priority; };
    for (auto level = jobs.rbegin(); level != jobs.rend() && *level >= need_.job;) {
      const auto level_end =
          std::partition_point(level, jobs.rend(), [&](int job) { return priority_of(job) == priority_of(*level); });
      for (const Source source :
           {Source::promised_surplus, Source::promised_gang, Source::running_surplus, Source::running_gang}) {
        const auto suffices = [&](int job) { return evict_for_quota(session_.jobs[job], source); };
        if (std::any_of(level, level_end, suffices)) return true;
      }
      level = level_end;
    }
    return false;
  }

  bool evict_for_quota(const JobInfo& job, Source source) {
    if (job.count(source < Source::running_surplus ? TaskState::pipelined : TaskState::running) == 0) return false;
    for (int task = job.end_task - 1; task >= job.first_task; --task) {
      if (rules_.source_of(task) != source || !rules_.permits(task)) continue;
      const Amounts& frees = session_.shape_of(task).request;
      const Amounts left = headroom();
      if (!need_.total.any_requested([&](std::size_t r) { return left[r] < 0 && frees[r] > 0; })) continue;
      count_attempt(session_.tasks[task].node);
      evict(task);
      if (!need_.total.overdraws(headroom())) return true;
    }
    return false;
  }

  void spare_all_that_can_be() {
    std::sort(victims_.begin(), victims_.end(), is_dearer);
    own_tasks_.insert(need_.tasks.begin(), need_.tasks.end());
    // Moving tasks that differ can make a victim needless after it has been looked at.
    for (bool again = true; again;) {
      std::vector<Victim> needed;
      std::set<int> stopped_jobs;
      for (Victim& victim : victims_) {
        const TaskInfo& task = before_.at(victim.tasks[0]);
        if (!stopped_jobs.contains(task.job) && try_to_spare(victim)) continue;
        if (task.core) stopped_jobs.insert(task.job);
        needed.push_back(std::move(victim));
      }
      again = need_.is_mixed() && needed.size() < victims_.size();
      victims_ = std::move(needed);
    }
  }

  bool try_to_spare(const Victim& victim) {
    const std::size_t checkpoint = statement_.checkpoint();
    for (const int task : victim.tasks) statement_.spare(task, before_.at(task));
    std::vector<int> displaced;
    for (const int task : victim.tasks) displace_from(session_.tasks[task].node, displaced);
    const auto finds_room = [&](int task) { return place_task(session_, statement_, task, need_.core); };
    if (std::all_of(displaced.begin(), displaced.end(), finds_room) && !need_.total.overdraws(headroom())) return true;
    statement_.discard(checkpoint);
    return false;
  }

  // Takes the need's tasks off the node until the rest fit.
  void displace_from(int node, std::vector<int>& displaced) {
    if (node < 0) return;
    const NodeInfo& info = session_.nodes[node];
    std::vector<int> own;
    for (const int task : info.tasks) {
      if (session_.tasks[task].job == need_.job && own_tasks_.contains(task)) own.push_back(task);
    }
    std::sort(own.begin(), own.end(), std::greater());
    for (const int task : own) {
      if (!session_.shape_of(task).request.overdraws(info.room_for(need_.job))) continue;
      statement_.evict(task);
      displaced.push_back(task);
    }
  }

  void commit() {
    statement_.commit();
    session_.jobs[need_.job].has_evicted |= !victims_.empty();
    for (Victim& victim : victims_) {
      for (const int task : victim.tasks) session_.tasks[task].evicted_for = need_.job;
      session_.victims.push_back(std::move(victim));
    }
  }

  Session& session_;
  const Need& need_;
  Scope scope_;
  Amounts ceiling_;
  VictimRules rules_;
  Statement statement_;
  std::vector<Victim> victims_;
  std::map<int, TaskInfo> before_;  // the victims' tasks
  std::set<int> own_tasks_;
};

// A queue that is above its share may still swap one job for another, as long as it does not grow.
Amounts preemption_ceiling(Session& session, const Need& need) {
  const QueueInfo& queue = session.queue_of(need.job);
  Amounts ceiling = proportion::ceiling(session, need.job, need.total);
  ceiling.raise_to(queue.allocated);
  ceiling.lower_to(proportion::hard_ceiling(session, queue));
  return ceiling;
}

// Whether the victim's room, on its nodes and in its queue, has gone to nobody.
bool is_needless(Session& session, const Victim& victim) {
  const TaskInfo& first = session.tasks[victim.tasks[0]];
  const QueueInfo& queue = session.queue_of(first.job);
  const bool was_reclaimed = &queue != &session.queue_of(first.evicted_for);
  const Amounts ceiling = was_reclaimed ? proportion::hard_ceiling(session, queue) : queue.share;
  if (!session.request_of(victim.tasks).fits(ceiling - queue.allocated)) return false;

  std::map<int, Amounts> by_node;
  for (const int task : victim.tasks) {
    if (session.tasks[task].state != TaskState::releasing || session.tasks[task].node < 0) return false;
    by_node[session.tasks[task].node] += session.shape_of(task).request;
  }
  return std::all_of(by_node.begin(), by_node.end(),
                     [&](const auto& use) { return use.second.fits(session.nodes[use.first].future_idle()); });
}

}  // namespace

bool preempt_between_jobs(Session& session, const Need& need) {
  return Preemption(session, need, Scope::queue, preemption_ceiling(session, need)).run();
}

bool preempt_within_job(Session& session, const Need& need) {
  return session.tiers.preempts_within_jobs() && session.jobs[need.job].spec->roles.size() > 1 &&
         Preemption(session, need, Scope::job, preemption_ceiling(session, need)).run();
}

bool reclaim(Session& session, const Need& need) {
  return !proportion::needs_to_borrow(session, need.job, need.total) &&
         Preemption(session, need, Scope::other_queues, session.queue_of(need.job).share).run();
}

bool reclaim_and_preempt(Session& session, const Need& need) {
  const Amounts& share = session.queue_of(need.job).share;
  return session.tiers.evicts_by(Action::preempt) && session.tiers.evicts_by(Action::reclaim) &&
         need.total.fits(share) && Preemption(session, need, Scope::all_queues, share).run();
}

void spare_needless_victims(Session& session) {
  std::sort(session.victims.begin(), session.victims.end(), is_dearer);
  Statement statement(session);
  for (const Victim& victim : session.victims) {
    const TaskInfo& first = session.tasks[victim.tasks[0]];
    if ((!first.core && !gang::is_pipelined(session.jobs[first.job])) || !is_needless(session, victim)) continue;
    for (const int task : victim.tasks) {
      TaskInfo before = session.tasks[task];
      before.state = TaskState::running;
      statement.spare(task, before);
    }
  }
  statement.commit();
}

}  // namespace fanfold::sched
