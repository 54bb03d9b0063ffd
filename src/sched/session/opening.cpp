// Turns a snapshot into a session.

#include <numeric>
#include <tuple>

#include "base/error.h"
#include "sched/session/session.h"

namespace fanfold::sched {
namespace {

template <class Item, class Key>
std::vector<int> order_by(std::span<const Item> items, const Key& key_of) {
  std::vector<std::pair<decltype(key_of(items[0])), int>> keyed;
  keyed.reserve(items.size());
  for (const Item& item : items) keyed.emplace_back(key_of(item), static_cast<int>(keyed.size()));
  std::sort(keyed.begin(), keyed.end());
  std::vector<int> order;
  order.reserve(items.size());
  for (const auto& entry : keyed) order.push_back(entry.second);
  return order;
}

constexpr auto kName = [](const auto& item) { return std::string_view(item.name); };

bool holds_room(const Task& task) { return task.state == TaskState::running || task.state == TaskState::releasing; }

void check(const Job& job, std::size_t nodes) {
  for (const Task& task : job.tasks) {
    if (task.role < 0 || std::cmp_greater_equal(task.role, job.roles.size())) {
      fail<InputError>("job `{}` has a task of role {}, which it does not define", job.name, task.role);
    }
    if (holds_room(task) && std::cmp_greater_equal(task.node, nodes)) {
      fail<InputError>("job `{}` has a task on node {}, which does not exist", job.name, task.node);
    }
  }
}

// Numbers the distinct shapes.
class ShapeTable {
 public:
  int shape_of(const Job& job, const Role& role) {
    const auto [entry, is_new] = ids_.try_emplace(&role, static_cast<int>(roles_.size()));
    if (!is_new) return entry->second;
    roles_.push_back(&role);
    for (const auto& [name, amount] : role.request) {
      if (amount < 0) fail<InputError>("job `{}` asks for a negative amount of `{}`", job.name, name);
      if (amount > 0) names_.insert(name);
    }
    return entry->second;
  }

  void describe(Session& session) const {
    session.resources.assign(names_.begin(), names_.end());
    for (const Role* role : roles_) session.shapes.push_back({session.amounts_of(role->request), &role->node_selector});
  }

 private:
  struct Less {
    bool operator()(const Role* a, const Role* b) const {
      return std::tie(a->request, a->node_selector) < std::tie(b->request, b->node_selector);
    }
  };

  std::map<const Role*, int, Less> ids_;
  std::vector<const Role*> roles_;
  std::set<std::string> names_;
};

// As in Volcano, the roles' minimums count only if the job's has room for them all.
std::vector<int> role_minimums(const Job& job) {
  std::int64_t sum = 0;
  for (const Role& role : job.roles) sum += std::max(role.min, 0);
  std::vector<int> minimums;
  if (sum == 0 || sum > job.min) return minimums;
  for (const Role& role : job.roles) minimums.push_back(std::max(role.min, 0));
  return minimums;
}

void add_tasks(Session& session, JobInfo& job, int id, ShapeTable& table) {
  const Job& spec = *job.spec;
  job.first_task = static_cast<int>(session.tasks.size());
  int role = -1;
  int shape = -1;
  for (int index = 0; std::cmp_less(index, spec.tasks.size()); ++index) {
    if (spec.tasks[index].role != role) {
      role = spec.tasks[index].role;
      shape = table.shape_of(spec, spec.roles[role]);
    }
    session.tasks.push_back({.job = id, .index = index, .role = role, .shape = shape});
  }
  job.end_task = static_cast<int>(session.tasks.size());
  job.counts[static_cast<std::size_t>(TaskState::pending)] = job.end_task - job.first_task;
  if (spec.roles.size() > 1 && session.tiers.heeds(Plugin::priority, Hook::task_order)) {
    std::sort(session.tasks.begin() + job.first_task, session.tasks.end(), [&](const TaskInfo& a, const TaskInfo& b) {
      return std::pair(~spec.roles[a.role].priority, a.index) < std::pair(~spec.roles[b.role].priority, b.index);
    });
  }
}

void add_jobs(Session& session, std::span<const Job> jobs, std::size_t nodes) {
  std::map<std::string_view, int> queue_ids;
  const int no_queue = static_cast<int>(session.queues.size()) - 1;
  for (int queue = 0; queue < no_queue; ++queue) queue_ids.emplace(session.queues[queue].spec->name, queue);

  session.jobs.reserve(jobs.size());
  session.tasks.reserve(std::accumulate(jobs.begin(), jobs.end(), std::size_t{0},
                                        [](std::size_t sum, const Job& job) { return sum + job.tasks.size(); }));
  ShapeTable table;
  const auto seniority = [](const Job& job) { return std::tuple(~job.priority, job.arrival, kName(job)); };
  for (const int index : order_by(jobs, seniority)) {
    const Job& spec = jobs[index];
    check(spec, nodes);
    const int id = static_cast<int>(session.jobs.size());
    const auto queue = queue_ids.find(spec.queue);
    session.jobs.push_back({.spec = &spec,
                            .priority = spec.priority,
                            .index = index,
                            .queue = queue == queue_ids.end() ? no_queue : queue->second,
                            .admitted = spec.admitted,
                            .critical = spec.critical,
                            .role_gaps = role_minimums(spec)});
    add_tasks(session, session.jobs.back(), id, table);
    session.queues[session.jobs.back().queue].jobs.push_back(id);
  }
  table.describe(session);
}

void add_nodes(Session& session, std::span<const Node> nodes) {
  session.node_ids.resize(nodes.size());
  session.nodes.reserve(nodes.size());
  for (const int index : order_by(nodes, kName)) {
    const Amounts capacity = session.amounts_of(nodes[index].capacity);
    session.node_ids[index] = static_cast<int>(session.nodes.size());
    session.nodes.push_back({.spec = &nodes[index], .index = index, .capacity = capacity, .idle = capacity});
  }
}

void place_tasks(Session& session) {
  for (int task = 0; std::cmp_less(task, session.tasks.size()); ++task) {
    const Task& given = session.as_given(task);
    if (given.state == TaskState::pending || given.state == TaskState::pipelined) continue;
    session.move(task, given.state, holds_room(given) && given.node >= 0 ? session.node_ids[given.node] : -1, false);
    if (given.state != TaskState::running) continue;
    session.last_placed_job = session.tasks[task].job;
    JobInfo& job = session.jobs[session.last_placed_job];
    job.was_running = true;
    ++job.running_tasks;
    job.pinned |= !session.role_of(task).preemptable;
  }
}

void measure(Session& session) {
  for (const NodeInfo& node : session.nodes) {
    // A node that takes no more tasks adds only what is in use, since the queues are charged for that.
    session.total += node.spec->schedulable ? node.capacity : node.capacity - node.future_idle();
  }
  for (Shape& shape : session.shapes) shape.share = shape.request.share_of(session.total);
  for (JobInfo& job : session.jobs) job.running_share = job.allocated.share_of(session.total);
}

}  // namespace

Session::Session(const Snapshot& snapshot, std::span<const Job> given_jobs, const Config& config)
    : tiers(config), node_index(snapshot.nodes.size()) {
  static const Queue kNoQueue{.reclaimable = false, .open = false};
  for (const int index : order_by(std::span(snapshot.queues), kName)) queues.push_back({&snapshot.queues[index]});
  queues.push_back({&kNoQueue});
  add_jobs(*this, given_jobs, snapshot.nodes.size());
  add_nodes(*this, snapshot.nodes);
  place_tasks(*this);
  measure(*this);
  for (const Scoring& scoring : tiers.scorings()) scorers.emplace_back(scoring, resources);
}

}  // namespace fanfold::sched
