#include "sched/placement/need.h"

#include <limits>
#include <tuple>

#include "sched/placement/placing.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/predicates.h"

namespace fanfold::sched {
namespace {

constexpr std::size_t kMostShapesLeftOut = 4;

std::int64_t slots_when_empty(Session& session, int task) {
  Shape& shape = session.shapes[session.tasks[task].shape];
  if (shape.slots >= 0) return shape.slots;
  shape.slots = 0;
  for (const NodeInfo& node : session.nodes) {
    if (!passes_predicates(session, shape, node)) continue;
    shape.slots += shape.request.times_in(node.capacity, std::numeric_limits<int>::max());
  }
  return shape.slots;
}

bool are_identical(const Session& session, const std::vector<int>& tasks) {
  return std::all_of(tasks.begin(), tasks.end(),
                     [&](int task) { return session.tasks[task].shape == session.tasks[tasks[0]].shape; });
}

template <class Key>
std::vector<int> sorted_by(std::vector<int> tasks, const Key& key) {
  std::sort(tasks.begin(), tasks.end(), [&](int a, int b) { return std::pair(key(a), a) < std::pair(key(b), b); });
  return tasks;
}

}  // namespace

Need::Need(Session& session, std::vector<int> some_tasks, bool is_core)
    : job(session.tasks[some_tasks[0]].job), core(is_core), tasks(std::move(some_tasks)) {
  if (!are_identical(session, tasks)) {
    tasks = sorted_by(tasks, [&](int task) {
      return std::tuple(slots_when_empty(session, task), -session.shape_of(task).share, session.tasks[task].shape);
    });
  }
  for (const int task : tasks) {
    const int shape = session.tasks[task].shape;
    if (groups.empty() || groups.back().shape != shape) groups.push_back({shape, 0});
    ++groups.back().count;
  }
  total = session.request_of(tasks);
}

std::vector<int> unplaced_tasks(const Session& session, int job) {
  return session.tasks_of(
      job, [](const TaskInfo& task) { return task.state == TaskState::pending || task.state == TaskState::releasing; });
}

std::vector<Need> minimums(Session& session, int job) {
  std::vector<Need> needs;
  const auto add = [&](const std::vector<int>& candidates) {
    auto tasks = gang::complete(session, job, candidates);
    if (!tasks) return;
    Need need(session, std::move(*tasks), true);
    const auto is_same = [&](const Need& other) { return other.groups == need.groups; };
    if (std::none_of(needs.begin(), needs.end(), is_same)) needs.push_back(std::move(need));
  };

  const std::vector<int> candidates = unplaced_tasks(session, job);
  add(candidates);
  if (needs.empty() || needs[0].tasks.size() == candidates.size() || are_identical(session, candidates)) return needs;

  // One task that has no place must not end the attempt, so others stand in for each of the hardest shapes in turn.
  for (std::size_t group = 0; group < std::min(needs[0].groups.size(), kMostShapesLeftOut); ++group) {
    const int shape = needs[0].groups[group].shape;
    add(sorted_by(candidates, [&](int task) { return session.tasks[task].shape == shape; }));
  }
  add(sorted_by(candidates, [&](int task) { return -slots_when_empty(session, task); }));
  return needs;
}

bool fits_limit(const Session& session, const Need& need) {
  const Tiers& tiers = session.tiers;
  const bool is_enforced = tiers.heeds(Plugin::proportion, Hook::allocatable) ||
                           (tiers.heeds(Plugin::proportion, Hook::job_enqueued) && tiers.runs(Action::enqueue));
  return !is_enforced || need.total.fits(session.queue_of(need.job).limit);
}

bool fits_empty_nodes(const Session& session, const Need& need) {
  return pack(session, need, [&](int node) { return session.nodes[node].capacity; }).has_value();
}

const std::vector<Need>& feasible_minimums(Session& session, int job) {
  auto& known = session.jobs[job].minimums;
  if (known) return *known;
  std::vector<Need> needs = minimums(session, job);
  std::erase_if(needs,
                [&](const Need& need) { return !fits_limit(session, need) || !fits_empty_nodes(session, need); });
  known = std::make_shared<const std::vector<Need>>(std::move(needs));
  return *known;
}

}  // namespace fanfold::sched
