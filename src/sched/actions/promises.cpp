// A promise's life: it is checked in each cycle, moved if that lets it start sooner, and at last fulfilled.

#include <utility>

#include "sched/actions/actions.h"
#include "sched/placement/placing.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/predicates.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

bool renew(Session& session, Statement& statement, int task, bool core) {
  const int given = session.as_given(task).node;
  if (given < 0 || std::cmp_greater_equal(given, session.nodes.size())) return false;
  const int node = session.node_ids[given];
  const Shape& shape = session.shape_of(task);
  const QueueInfo& queue = session.queue_of(session.tasks[task].job);
  if (!passes_predicates(session, shape, session.nodes[node]) ||
      !shape.request.fits(session.nodes[node].future_idle()) ||
      !shape.request.fits(proportion::hard_ceiling(session, queue) - queue.allocated)) {
    return false;
  }
  statement.pipeline(task, node, core);
  return true;
}

void keep_promises_to(Session& session, int id) {
  const JobInfo& job = session.jobs[id];
  const std::vector<int> promised = session.tasks_of(
      id, [&](const TaskInfo& task) { return job.spec->tasks[task.index].state == TaskState::pipelined; });
  if (promised.empty()) return;
  Statement statement(session);
  if (gang::starts_whole(session.tiers)) {
    const auto core = gang::complete(session, id, promised);
    const auto is_renewed = [&](int task) { return renew(session, statement, task, true); };
    if (!core || !std::all_of(core->begin(), core->end(), is_renewed)) return;
  }
  for (const int task : promised) {
    if (!session.tasks[task].is_placed()) renew(session, statement, task, !gang::is_pipelined(job));
  }
  statement.commit();
}

// The job's pipelined tasks, in sets that start together. The core is first.
std::vector<std::vector<int>> promised_sets(const Session& session, int job) {
  const auto is_promised = [](const TaskInfo& task) { return task.state == TaskState::pipelined; };
  std::vector<std::vector<int>> sets(1);
  for (const int task : session.tasks_of(job, is_promised)) {
    if (session.tasks[task].core && gang::starts_whole(session.tiers)) {
      sets[0].push_back(task);
    } else {
      sets.push_back({task});
    }
  }
  return sets;
}

// What is free this moment, less what has been promised to the jobs that were looked at before.
class FreeRoom {
 public:
  explicit FreeRoom(const Session& session) : session_(session) {
    for (const QueueInfo& queue : session.queues) {
      quotas_.push_back(proportion::hard_ceiling(session, queue) - queue.allocated + queue.pipelined - queue.releasing);
    }
  }

  // Sets the tasks' room aside, and says whether all of it was free.
  bool take(const std::vector<int>& tasks) {
    bool was_free = true;
    for (const int task : tasks) {
      const TaskInfo& info = session_.tasks[task];
      const Amounts& request = session_.shape_of(task).request;
      Amounts& idle = idle_.try_emplace(info.node, session_.nodes[info.node].idle).first->second;
      Amounts& quota = quotas_[session_.jobs[info.job].queue];
      was_free = was_free && request.fits(idle) && request.fits(quota);
      idle -= request;
      quota -= request;
    }
    return was_free;
  }

 private:
  const Session& session_;
  std::map<int, Amounts> idle_;
  std::vector<Amounts> quotas_;
};

}  // namespace

void keep_promises(Session& session) {
  for (int id = 0; std::cmp_less(id, session.jobs.size()); ++id) {
    const JobInfo& job = session.jobs[id];
    if (job.count(TaskState::pending) > 0 && job.obstacle.empty() && !gang::is_stopping(job)) {
      keep_promises_to(session, id);
    }
  }
}

void hasten(Session& session, int job) {
  const auto may_have_to_wait = [&](int task) {
    const NodeInfo& node = session.nodes[session.tasks[task].node];
    return session.shape_of(task).request.overdraws(node.idle - node.pipelined);
  };
  for (const std::vector<int>& tasks : promised_sets(session, job)) {
    Statement statement(session);
    const auto can_start = [&](int task) {
      if (!may_have_to_wait(task)) return true;
      statement.evict(task);
      return place_task(session, statement, task, session.tasks[task].core, Source::idle);
    };
    if (std::all_of(tasks.begin(), tasks.end(), can_start)) statement.commit();
  }
}

void start_tasks(Session& session) {
  FreeRoom room(session);
  Statement statement(session);
  for (int job = 0; std::cmp_less(job, session.jobs.size()); ++job) {
    if (session.jobs[job].count(TaskState::pipelined) == 0) continue;
    const std::vector<std::vector<int>> sets = promised_sets(session, job);
    bool has_core = true;
    for (const std::vector<int>& tasks : sets) {
      const bool starts = room.take(tasks) && has_core;
      if (&tasks == &sets[0]) has_core = starts;
      for (const int task : tasks) {
        const TaskInfo& info = session.tasks[task];
        (starts ? session.decisions.starts : session.decisions.promises)
            .push_back({session.jobs[job].index, info.index, session.nodes[info.node].index});
        if (starts) statement.allocate(task);
      }
    }
  }
  statement.commit();
}

}  // namespace fanfold::sched
