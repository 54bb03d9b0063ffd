#include "fusion/choose.h"

#include <algorithm>
#include <map>

#include "fusion/cost.h"

namespace fanfold::fusion {
namespace {

// For each independent problem, and for a region.
constexpr int kMostPlansPerProblem = 128;
constexpr int kMostPlans = 512;

// A set of intermediates to store, and the plan that follows from it.
struct Candidate {
  std::set<NodeId> stored;
  std::vector<Group> groups;
  double cost = 0;
  std::set<NodeId> repeated;  // what several passes compute, and so what is worth trying to store next
};

class Search {
 public:
  explicit Search(const Graph& graph) : graph_(graph) {}

  Choice choose() {
    best_ = evaluate({});
    if (best_.repeated.empty()) return {std::move(best_.groups)};
    const double fusing_everything = best_.cost;
    const Candidate never = without_recomputing(best_);
    for (const std::set<NodeId>& problem : independent_problems(best_.repeated)) solve(problem);
    if (never.cost < best_.cost) best_ = never;
    return {std::move(best_.groups), costed_, fusing_everything / best_.cost, never.cost / best_.cost};
  }

 private:
  Candidate evaluate(std::set<NodeId> stored) {
    std::vector<Group> groups = group_nodes(graph_, stored);
    const double cost = cost_of(graph_, groups);
    Candidate candidate{std::move(stored), std::move(groups), cost};
    std::set<NodeId> seen;
    for (const Group& group : candidate.groups) {
      for (const NodeId member : group.members) {
        if (!seen.insert(member).second && !candidate.stored.contains(member)) candidate.repeated.insert(member);
      }
    }
    for (const NodeId id : candidate.repeated) {
      if (!rounds_by_layout(graph_, id)) continue;
      candidate.stored.insert(id);
      return evaluate(std::move(candidate.stored));
    }
    ++costed_;
    return candidate;
  }

  // Users come first, since storing one spares whatever feeds it.
  Candidate without_recomputing(Candidate candidate) {
    while (!candidate.repeated.empty()) {
      candidate.stored.insert(*candidate.repeated.rbegin());
      candidate = evaluate(std::move(candidate.stored));
    }
    return candidate;
  }

  // Choices bear on one another mainly where one's node feeds the other's.
  [[nodiscard]] std::vector<std::set<NodeId>> independent_problems(const std::set<NodeId>& choices) const {
    std::vector<std::set<NodeId>> problems;
    for (const NodeId id : choices) {
      std::set<NodeId> joined{id};
      for (auto other = problems.begin(); other != problems.end();) {
        if (std::ranges::any_of(graph_[id].inputs, [&](NodeId input) { return other->contains(input); })) {
          joined.merge(*other);
          other = problems.erase(other);
        } else {
          ++other;
        }
      }
      problems.push_back(std::move(joined));
    }
    return problems;
  }

  // Takes the cheapest plan that is not yet explored, and tries storing each thing that it repeats.
  void solve(const std::set<NodeId>& problem) {
    const int budget = std::min(kMostPlans, costed_ + kMostPlansPerProblem);
    std::multimap<double, Candidate> frontier{{best_.cost, best_}};
    std::set<std::set<NodeId>> tried;
    while (!frontier.empty()) {
      const Candidate parent = std::move(frontier.extract(frontier.begin()).mapped());
      const double least = least_cost(graph_, parent.groups);
      for (auto id = parent.repeated.rbegin(); id != parent.repeated.rend(); ++id) {
        if (!problem.contains(*id) || least + write_cost(graph_, *id) >= best_.cost) continue;
        std::set<NodeId> stored = parent.stored;
        stored.insert(*id);
        if (!tried.insert(stored).second) continue;
        if (costed_ >= budget) return;
        Candidate child = evaluate(std::move(stored));
        if (child.cost < best_.cost) best_ = child;
        frontier.emplace(child.cost, std::move(child));
      }
    }
  }

  const Graph& graph_;
  Candidate best_;
  int costed_ = 0;
};

}  // namespace

Choice choose_groups(const Graph& graph) { return Search(graph).choose(); }

}  // namespace fanfold::fusion
