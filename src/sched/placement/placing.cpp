#include "sched/placement/placing.h"

#include <cmath>
#include <utility>

#include "sched/plugins/predicates.h"

namespace fanfold::sched {
namespace {

// Scores that differ by less than a millionth are equal, so that rounding settles no tie.
constexpr double kScoreSteps = 1e6;
// How many nodes `pack` looks at after first fit has failed.
constexpr int kSearchBudget = 20'000;

Offer free_offer(const Session& session, int job, const Shape& shape, const NodeInfo& node) {
  const Amounts room = node.room_for(job);
  if (!shape.request.fits(room) || !passes_predicates(session, shape, node)) return kRefusal;
  if (shape.request.is_nothing()) return {.penalty = std::ssize(node.tasks)};
  return {.source = shape.request.fits(room - node.releasing) ? Source::idle : Source::releasing,
          .penalty = penalty(session, shape, node, room)};
}

// First fit for one group by itself.
std::optional<std::vector<int>> pack_group(const Session& session, Need::Group group,
                                           FunctionRef<Amounts(int)> room_of) {
  const Shape& shape = session.shapes[group.shape];
  std::vector<int> nodes;
  for (int node = 0; std::cmp_less(node, session.nodes.size()); ++node) {
    if (!passes_predicates(session, shape, session.nodes[node])) continue;
    nodes.insert(nodes.end(), shape.request.times_in(room_of(node), group.count - std::ssize(nodes)), node);
    if (std::ssize(nodes) == group.count) return nodes;
  }
  return std::nullopt;
}

std::optional<std::vector<int>> pack_mixed(const Session& session, const std::vector<int>& tasks,
                                           FunctionRef<Amounts(int)> room_of) {
  std::vector<Amounts> rooms;  // of the nodes seen so far
  std::vector<int> chosen;
  std::optional<int> budget;
  int node = 0;
  while (chosen.size() < tasks.size()) {
    if (budget && --*budget < 0) return std::nullopt;
    if (std::cmp_equal(node, session.nodes.size())) {
      if (chosen.empty()) return std::nullopt;
      if (!budget) budget = kSearchBudget;
      node = chosen.back();
      chosen.pop_back();
      rooms[node++] += session.shape_of(tasks[chosen.size()]).request;
      continue;
    }
    if (std::cmp_equal(node, rooms.size())) rooms.push_back(room_of(node));
    const Shape& shape = session.shape_of(tasks[chosen.size()]);
    if (!shape.request.fits(rooms[node]) || !passes_predicates(session, shape, session.nodes[node])) {
      ++node;
      continue;
    }
    rooms[node] -= shape.request;
    chosen.push_back(node);
    // Identical tasks take their nodes in order, since swapping two of them changes nothing.
    if (chosen.size() < tasks.size() && &session.shape_of(tasks[chosen.size()]) != &shape) node = 0;
  }
  return chosen;
}

}  // namespace

std::int64_t penalty(const Session& session, const Shape& shape, const NodeInfo& node, const Amounts& room) {
  double score = 0;
  for (const NodeScorer& scorer : session.scorers) score += scorer.score(shape.request, room, node.capacity);
  return -std::llround(score * kScoreSteps);
}

bool place_task(Session& session, Statement& statement, int task, bool core, Source dearest) {
  const TaskInfo& info = session.tasks[task];
  const auto best = session.node_index.best(
      {.shape = info.shape, .holder = session.last_holder_before(info.job)},
      [&](int node) { return free_offer(session, info.job, session.shapes[info.shape], session.nodes[node]); });
  if (!best || best->offer.source > dearest) return false;
  statement.pipeline(task, best->node, core);
  return true;
}

std::optional<std::vector<int>> pack(const Session& session, const Need& need, FunctionRef<Amounts(int)> room_of) {
  if (!need.is_mixed()) return pack_group(session, need.groups[0], room_of);
  for (const Need::Group group : need.groups) {
    if (!pack_group(session, group, room_of)) return std::nullopt;
  }
  return pack_mixed(session, need.tasks, room_of);
}

}  // namespace fanfold::sched
