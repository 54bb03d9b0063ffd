#include "fusion/describe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "ir/print.h"

namespace fanfold::fusion {
namespace {

std::string size_text(Size size) {
  constexpr std::string_view kLetters = "nmkl";
  if (size.is_fixed()) return std::to_string(size.count());
  return size.number() < kLetters.size() ? std::string(1, kLetters[size.number()]) : text("n{}", size.number());
}

std::string count_text(const Shape& extent) {
  if (extent.rows.is_one() || extent.cols.is_one()) return size_text(extent.rows.is_one() ? extent.cols : extent.rows);
  return text("({} * {})", size_text(extent.rows), size_text(extent.cols));
}

std::string name_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.is == Node::Is::constant) return ir::constant_text(node.constant);
  if (node.is == Node::Is::size) return count_text(node.extent);
  return node.name.empty() ? text("_r{}", id) : node.name;
}

std::string_view template_of(const Graph& graph, const Group& group) {
  if (std::ranges::any_of(group.members, [&](NodeId id) { return graph[id].is_sampled_product(); })) return "outer";
  int aggregates = 0;
  for (const NodeId id : group.members) {
    const Node& node = graph[id];
    const bool is_dot_product = node.has(Form::product_tn) && node.shape.rows.is_one() && node.shape.cols.is_one();
    if (node.has(Form::reduce_all) || is_dot_product) {
      ++aggregates;
    } else if (!node.has(Form::cell)) {
      return "row";
    }
  }
  return aggregates > 1 ? "multi-aggregate" : "cell";
}

// Writes members that are used once into the expressions that use them.
class Formulas {
 public:
  Formulas(const Graph& graph, const Group& group) : graph_(graph) {
    for (const NodeId member : group.members) {
      for (const NodeId input : graph[member].inputs) {
        if (group.members.contains(input)) ++uses_[input];
      }
    }
    for (const NodeId result : group.results) uses_[result] = 0;
  }

  [[nodiscard]] bool is_inline(NodeId id) const { return uses_.contains(id) && uses_.at(id) == 1; }

  [[nodiscard]] std::string formula(NodeId id) const {
    const Node& node = graph_[id];
    std::vector<std::string> operands;
    for (const NodeId input : node.inputs) {
      const bool in_call =
          (node.has(Form::product_tn) && operands.empty()) || (node.has(Form::product_nt) && !operands.empty());
      const bool binds_tighter = !in_call && (ir::is_written_as_symbol(*node.op) || node.has(Form::index));
      if (!is_inline(input)) {
        operands.push_back(name_of(graph_, input));
      } else if (binds_tighter && ir::is_written_as_symbol(*graph_[input].op)) {
        operands.push_back("(" + formula(input) + ")");
      } else {
        operands.push_back(formula(input));
      }
    }
    return ir::call_text(*node.op, operands);
  }

 private:
  const Graph& graph_;
  std::map<NodeId, int> uses_;
};

}  // namespace

std::vector<std::string> describe(const Graph& graph, const Group& group, std::span<const NodeId> operands) {
  std::vector<std::string> lines;
  if (group.fused) {
    std::vector<std::string> names;
    for (const NodeId operand : operands) names.push_back(name_of(graph, operand));
    lines.push_back(text("{}({})", template_of(graph, group), fmt::join(names, ", ")));
    const Node& result = graph[group.results[0]];
    if (result.has_driver()) lines.back() += text(" over the non-zeros of {}", name_of(graph, result.at.driver));
  }
  const Formulas formulas(graph, group);
  for (const NodeId id : group.members) {
    if (formulas.is_inline(id) || graph[id].is != Node::Is::operation) continue;
    lines.push_back(text("{} = {}", name_of(graph, id), formulas.formula(id)));
  }
  return lines;
}

std::string describe(const Choice& choice) {
  if (choice.plans_costed == 1) return {};
  return text("the cheapest of {} plans: fusing everything costs {:.2f}x, never recomputing {:.2f}x",
              choice.plans_costed, choice.fusing_everything, choice.never_recomputing);
}

std::string describe(const ir::Region& region, const Signature& signature) {
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const Shape& shape = signature.inputs[i];
    if (shape.is_matrix()) {
      inputs.push_back(text("{}: {} x {}", region.names[i], size_text(shape.rows), size_text(shape.cols)));
      const unsigned sparsity = signature.sparsity_classes.empty() ? 0 : signature.sparsity_classes[i];
      if (sparsity > 0) inputs.back() += text(" sparse (1 in {})", std::uint64_t{1} << (2 * sparsity));
    } else if (shape.is == Shape::Is::other) {
      inputs.push_back(text("{}: empty or not numeric", region.names[i]));
    }
  }
  for (std::size_t number = 0; number < signature.magnitudes.size(); ++number) {
    const unsigned bits = signature.magnitudes[number];
    if (bits > 0) inputs.push_back(text("{} < {}", size_text(Size::symbol(number)), std::uint64_t{1} << bits));
  }
  return inputs.empty() ? "scalars" : text("{}", fmt::join(inputs, ", "));
}

}  // namespace fanfold::fusion
