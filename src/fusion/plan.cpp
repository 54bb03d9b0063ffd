#include "fusion/plan.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "fusion/build_graph.h"
#include "fusion/build_kernel.h"
#include "fusion/choose.h"
#include "fusion/describe.h"
#include "fusion/restrict.h"

namespace fanfold::fusion {
namespace {

bool is_single(const Shape& shape) { return !shape.is_matrix() || (shape.rows.is_one() && shape.cols.is_one()); }

void mark_finished_slots(Plan& plan) {
  std::set<Slot> needed(plan.outputs.begin(), plan.outputs.end());
  for (Step& step : std::views::reverse(plan.steps)) {
    for (const auto* slots : {&step.inputs, &step.outputs}) {
      for (const Slot slot : *slots) {
        if (needed.insert(slot).second) step.finished.push_back(slot);
      }
    }
  }
}

Plan plan_groups(const Graph& graph, const std::vector<Group>& groups) {
  Plan plan{.sizes = graph.sizes};
  std::vector<Slot> slots(graph.nodes.size());
  const auto add_slot = [&](NodeId id) {
    plan.shapes.push_back(graph[id].shape);
    return slots[id] = plan.shapes.size() - 1;
  };
  for (const Node::Is given : {Node::Is::input, Node::Is::constant}) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].is != given) continue;
      add_slot(id);
      if (given == Node::Is::constant) plan.constants.push_back(graph[id].constant);
    }
  }

  for (const Group& group : groups) {
    const Node& last = graph[group.results.back()];
    Step step{.site = last.site};
    std::vector<NodeId> operands = last.inputs;
    if (group.fused) {
      BuiltKernel built = build_kernel(graph, group);
      step.does = std::move(built.step);
      operands = std::move(built.operands);
    } else if (last.is == Node::Is::size) {
      step.does = SizeStep{last.extent.rows, last.extent.cols};
    } else {
      step.does = OperatorStep{last.op};
    }
    step.description = describe(graph, group, operands);
    for (const NodeId operand : operands) step.inputs.push_back(slots[operand]);
    for (const NodeId result : group.results) step.outputs.push_back(add_slot(result));
    plan.steps.push_back(std::move(step));
  }
  for (const NodeId output : graph.outputs) plan.outputs.push_back(slots[output]);
  mark_finished_slots(plan);
  return plan;
}

}  // namespace

Plan plan_unfused(const ir::Region& region) {
  Graph graph{.outputs = {region.outputs.begin(), region.outputs.end()}};
  for (const std::string& name : region.names) graph.nodes.push_back({.is = Node::Is::input, .name = name});
  std::vector<Group> groups;
  for (const ir::Instruction& instruction : region.instructions) {
    const auto id = static_cast<NodeId>(instruction.outputs[0]);
    Node node{.op = instruction.op, .name = region.names[id], .site = &instruction.site};
    for (const ir::Operand& input : instruction.inputs) {
      node.inputs.push_back(input.is_constant() ? graph.size() : static_cast<NodeId>(input.variable));
      if (input.is_constant()) graph.nodes.push_back({.is = Node::Is::constant, .constant = input.constant});
    }
    graph.nodes[id] = std::move(node);
    groups.push_back({.members = {id}, .results = {id}});
  }
  return plan_groups(graph, groups);
}

Plan plan_fused(const ir::Region& region, const Signature& signature) {
  // A kernel would gain little, and its `exp` and the like would differ from those of a native loop.
  if (std::ranges::all_of(signature.inputs, is_single)) return plan_unfused(region);
  std::optional<Graph> rewritten = build_graph(region, signature);
  if (!rewritten) return plan_unfused(region);
  const Graph graph = restrict_to_entries(std::move(*rewritten));
  const Choice choice = choose_groups(graph);
  Plan plan = plan_groups(graph, choice.groups);
  plan.choice = describe(choice);
  return plan;
}

}  // namespace fanfold::fusion
