#include "sched/session/session.h"

namespace fanfold::sched {
namespace {

void count_on_node(NodeInfo& node, int id, const TaskInfo& task, const Amounts& request, int sign) {
  if (task.state == TaskState::pipelined) {
    node.pipelined.add(request, sign);
  } else {
    node.idle.add(request, -sign);
  }
  if (task.state == TaskState::releasing) {
    node.releasing.add(request, sign);
  } else if (sign > 0) {
    node.tasks.push_back(id);
  } else {
    std::erase(node.tasks, id);
  }
}

// Adds the task to every total, or with a sign of -1 takes it out.
void count(Session& session, int id, int sign) {
  const TaskInfo& task = session.tasks[id];
  const Amounts& request = session.shapes[task.shape].request;
  JobInfo& job = session.jobs[task.job];
  QueueInfo& queue = session.queues[job.queue];

  job.counts[static_cast<std::size_t>(task.state)] += sign;
  if (!job.role_gaps.empty() && (task.is_placed() || task.state == TaskState::succeeded)) {
    job.role_gaps[task.role] -= sign;
  }
  if (task.is_placed()) {
    job.allocated.add(request, sign);
    queue.allocated.add(request, sign);
    queue.has_claim.reset();
  }
  if (task.state == TaskState::pipelined) queue.pipelined.add(request, sign);
  if (task.state == TaskState::releasing) queue.releasing.add(request, sign);
  if (task.node >= 0) {
    count_on_node(session.nodes[task.node], id, task, request, sign);
    session.node_index.note_change(task.node);
  }
}

}  // namespace

Amounts held_from(int job, const std::vector<Hold>& holds) {
  Amounts held;
  for (const Hold& hold : holds) {
    if (hold.job < job) held += hold.amounts;
  }
  return held;
}

void Session::move(int task, TaskState state, int node, bool core) {
  count(*this, task, -1);
  tasks[task].state = state;
  tasks[task].node = node;
  tasks[task].core = core;
  jobs[tasks[task].job].minimums.reset();
  count(*this, task, +1);
}

void Session::add_hold(int node, Hold hold) {
  nodes[node].holds.push_back(std::move(hold));
  node_index.note_change(node);
}

void Session::drop_holds() {
  if (holders.empty()) return;
  holders.clear();
  for (QueueInfo& queue : queues) queue.holds.clear();
  for (NodeInfo& node : nodes) node.holds.clear();
  node_index = NodeIndex(nodes.size());
}

int Session::last_holder_before(int job) const {
  int last = -1;
  for (const int holder : holders) {
    if (holder < job) last = std::max(last, holder);
  }
  return last;
}

std::vector<int> Session::tasks_of(int job, FunctionRef<bool(const TaskInfo&)> wanted) const {
  std::vector<int> found;
  for (int task = jobs[job].first_task; task < jobs[job].end_task; ++task) {
    if (wanted(tasks[task])) found.push_back(task);
  }
  return found;
}

Amounts Session::request_of(std::span<const int> some_tasks) const {
  Amounts sum;
  for (const int task : some_tasks) sum += shape_of(task).request;
  return sum;
}

Amounts Session::amounts_of(const Resources& named, Amount otherwise) const {
  Amounts amounts;
  for (std::size_t r = 0; r < resources.size(); ++r) {
    const auto found = named.find(resources[r]);
    amounts.set(r, found == named.end() ? otherwise : std::max<Amount>(found->second, 0));
  }
  return amounts;
}

}  // namespace fanfold::sched
