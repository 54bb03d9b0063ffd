#include "fusion/group.h"

#include <algorithm>
#include <limits>
#include <map>

namespace fanfold::fusion {
namespace {

// Nodes are given levels, such that all that a pass reads whole is stored at an earlier level. Within a level,
// results that stream over the same data then share a pass.
class Grouper {
 public:
  Grouper(const Graph& graph, const std::set<NodeId>& stored) : graph_(graph), info_(graph.nodes.size()) {
    for (const NodeId id : stored) info_[id].stored = true;
  }

  std::vector<Group> group() {
    mark_needed();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (info_[id].needed) place_early(id);
    }
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (info_[id].needed) settle(id);
    }

    std::map<int, std::vector<Group>> levels;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const bool is_given = graph_[id].is == Node::Is::input || graph_[id].is == Node::Is::constant;
      if (info_[id].stored && !is_given) add_result(id, levels[info_[id].level]);
    }
    std::vector<Group> groups;
    for (auto& [level, at_level] : levels) {
      for (Group& group : at_level) {
        group.fused = group.fused && is_worth_compiling(group);
        groups.push_back(std::move(group));
      }
    }
    return groups;
  }

 private:
  static constexpr int kNever = std::numeric_limits<int>::max();

  struct Info {
    bool needed = false;
    bool stored = false;
    Role role = Role::unfused;
    std::vector<bool> fuses;  // per input: whether it may be computed in this node's pass
    Layouts layouts;          // of the node with all that it fuses
    int level = 0;
    int deadline = kNever;  // the last level that suits all its users
    int last_use = 0;       // the last level at which a pass would compute it
  };

  void mark_needed() {
    for (const auto* roots : {&graph_.outputs, &graph_.must_run}) {
      for (const NodeId root : *roots) info_[root].needed = info_[root].stored = true;
    }
    for (NodeId id = graph_.size(); id-- > 0;) {
      for (const NodeId input : graph_[id].inputs) info_[input].needed |= info_[id].needed;
      if (graph_[id].has_driver()) info_[graph_[id].at.driver].needed |= info_[id].needed;
    }
  }

  void place_early(NodeId id) {
    Info& info = info_[id];
    const std::vector<NodeId>& inputs = graph_[id].inputs;
    info.role = role_of(graph_, id);
    info.stored |= info.role != Role::per_row;
    info.fuses.resize(inputs.size());
    if (info.role != Role::unfused) info.layouts = layouts_of(graph_, id);
    if (graph_[id].has_driver()) info.level = info_[graph_[id].at.driver].level + 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Info& input = info_[inputs[i]];
      info.fuses[i] = info.role != Role::unfused && may_fuse(graph_, id, i) && info.layouts.with(input.layouts).any();
      if (info.fuses[i]) {
        info.layouts = info.layouts.with(input.layouts);
      } else {
        input.stored = true;
      }
      info.level = std::max(info.level, input.level + (info.fuses[i] ? 0 : 1));
    }
  }

  // Called on users first. A per-row node moves up to its first user.
  void settle(NodeId id) {
    Info& info = info_[id];
    if (info.role == Role::per_row && info.last_use > 0) info.level = info.deadline;
    const int last_computed = info.stored ? info.level : info.last_use;
    for (std::size_t i = 0; i < info.fuses.size(); ++i) {
      Info& input = info_[graph_[id].inputs[i]];
      input.deadline = std::min(input.deadline, info.level - (info.fuses[i] ? 0 : 1));
      if (info.fuses[i]) input.last_use = std::max(input.last_use, last_computed);
    }
  }

  void collect_members(NodeId id, int level, Group& group) const {
    if (!group.members.insert(id).second) return;
    group.layouts = group.layouts.with(layouts_of(graph_, id));
    for (std::size_t i = 0; i < info_[id].fuses.size(); ++i) {
      const NodeId input = graph_[id].inputs[i];
      const bool is_ready = info_[input].stored && info_[input].level < level;
      if (info_[id].fuses[i] && !is_ready) collect_members(input, level, group);
    }
  }

  // The members, and the matrices that they stream.
  [[nodiscard]] std::set<NodeId> streams(const Group& group) const {
    std::set<NodeId> touched = group.members;
    for (const NodeId member : group.members) {
      if (graph_[member].has_driver()) touched.insert(graph_[member].at.driver);
      for (std::size_t i = 0; i < graph_[member].inputs.size(); ++i) {
        if (is_streamed(graph_, member, i)) touched.insert(graph_[member].inputs[i]);
      }
    }
    return touched;
  }

  void add_result(NodeId id, std::vector<Group>& level) const {
    Group group{.fused = info_[id].role != Role::unfused, .results = {id}};
    if (!group.fused) {
      group.members = {id};
      level.push_back(std::move(group));
      return;
    }
    collect_members(id, info_[id].level, group);
    const std::set<NodeId> own = streams(group);
    for (auto other = level.begin(); other != level.end();) {
      const bool merges = other->fused && graph_[other->results[0]].at.driver == graph_[id].at.driver &&
                          pass_rows(graph_, other->results[0]) == pass_rows(graph_, id) &&
                          group.layouts.with(other->layouts).any() &&
                          std::ranges::any_of(streams(*other), [&](NodeId node) { return own.contains(node); });
      if (!merges) {
        ++other;
        continue;
      }
      group.layouts = group.layouts.with(other->layouts);
      group.members.merge(other->members);
      group.results.insert(group.results.end(), other->results.begin(), other->results.end());
      other = level.erase(other);
    }
    std::ranges::sort(group.results);
    level.push_back(std::move(group));
  }

  // A lone operator has nothing to fuse with. A kernel still beats it on many cells if it is bound by arithmetic.
  [[nodiscard]] bool is_worth_compiling(const Group& group) const {
    if (group.members.size() > 1) return true;
    const NodeId id = group.results[0];
    const Node& node = graph_[id];
    if (node.has_driver()) return !node.at.is_ending || node.at.fill != 0;
    if (multiplies_sparse_rows(graph_, id)) return false;
    const bool many_rows = !pass_rows(graph_, id).is_fixed();
    if (node.has(Form::cell)) return is_costly(node) && (many_rows || !node.shape.cols.is_fixed());
    return many_rows && group.layouts.narrow && node.is_product();
  }

  const Graph& graph_;
  std::vector<Info> info_;
};

}  // namespace

std::vector<Group> group_nodes(const Graph& graph, const std::set<NodeId>& stored) {
  return Grouper(graph, stored).group();
}

}  // namespace fanfold::fusion
