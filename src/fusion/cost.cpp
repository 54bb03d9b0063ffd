#include "fusion/cost.h"

#include <algorithm>

namespace fanfold::fusion {
namespace {

// Per cell. A cell that is written is read from memory first, and often faults its page in.
constexpr double kRead = 3;
constexpr double kWrite = 8;

double stored_cells(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return graph.estimate(node.shape.rows) * graph.estimate(node.shape.cols) * node.sparsity.density;
}

double compute_cost(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.is != Node::Is::operation || node.has(Form::index) || node.has(Form::join_columns)) return 0;
  if (node.has(Form::cell)) return stored_cells(graph, id) * node.op->cost;
  const NodeId first = node.inputs[0];
  if (node.is_sampled_product()) return stored_cells(graph, id) * graph.estimate(graph[first].shape.cols);
  return stored_cells(graph, first) * (node.is_product() ? graph.estimate(node.shape.cols) : 1);
}

// What the members read and do not compute.
double read_cost(const Graph& graph, const std::set<NodeId>& members) {
  std::set<NodeId> read;
  for (const NodeId member : members) {
    for (const NodeId input : graph[member].inputs) {
      if (!members.contains(input)) read.insert(input);
    }
  }
  double cells = 0;
  const NodeId driver = members.empty() ? kNoNode : graph[*members.begin()].at.driver;
  for (const NodeId id : read) {
    const double whole = stored_cells(graph, id);
    cells += driver != kNoNode ? std::min(whole, stored_cells(graph, driver)) : whole;
  }
  return cells * kRead;
}

double compute_cost(const Graph& graph, const std::set<NodeId>& members) {
  double cost = 0;
  for (const NodeId member : members) cost += compute_cost(graph, member);
  return cost;
}

double write_cost(const Graph& graph, std::span<const Group> groups) {
  double cost = 0;
  for (const Group& group : groups) {
    for (const NodeId result : group.results) cost += write_cost(graph, result);
  }
  return cost;
}

}  // namespace

double write_cost(const Graph& graph, NodeId id) { return stored_cells(graph, id) * kWrite; }

double cost_of(const Graph& graph, std::span<const Group> groups) {
  double cost = write_cost(graph, groups);
  for (const Group& group : groups)
    cost += std::max(read_cost(graph, group.members), compute_cost(graph, group.members));
  return cost;
}

double least_cost(const Graph& graph, std::span<const Group> groups) {
  std::set<NodeId> all;
  for (const Group& group : groups) all.insert(group.members.begin(), group.members.end());
  return write_cost(graph, groups) + compute_cost(graph, all);
}

}  // namespace fanfold::fusion
