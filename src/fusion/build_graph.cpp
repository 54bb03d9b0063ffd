#include "fusion/build_graph.h"

#include <limits>

#include "base/error.h"
#include "fusion/algebra.h"

namespace fanfold::fusion {
namespace {

// Checks each instruction's shapes, and hands it to the algebra.
class GraphBuilder {
 public:
  GraphBuilder(const ir::Region& region, const Signature& signature)
      : region_(region), symbol_count_(signature.magnitudes.size()), algebra_(signature), uses_(region.names.size()) {
    for (NodeId input = 0; input < algebra_.graph().size(); ++input) bind(input);
    for (const ir::Variable output : region.outputs) ++uses_[output];
    for (const ir::Instruction& instruction : region.instructions) {
      for (const ir::Operand& input : instruction.inputs) {
        if (!input.is_constant()) ++uses_[input.variable];
      }
    }
  }

  std::optional<Graph> build() {
    for (const ir::Instruction& instruction : region_.instructions) {
      algebra_.set_site(instruction.site);
      const std::optional<NodeId> node = translate(instruction);
      if (!node) return std::nullopt;
      bind(*node);
    }
    Graph& graph = algebra_.graph();
    for (const ir::Variable output : region_.outputs) graph.outputs.push_back(nodes_[output]);
    return std::move(graph);
  }

 private:
  void bind(NodeId id) {
    std::string& name = algebra_.graph().nodes[id].name;
    if (name.empty()) name = region_.names[nodes_.size()];
    nodes_.push_back(id);
  }

  std::optional<NodeId> translate(const ir::Instruction& instruction) {
    const Operator& op = *instruction.op;
    std::vector<NodeId> operands;
    for (const ir::Operand& input : instruction.inputs) {
      operands.push_back(input.is_constant() ? algebra_.constant(input.constant) : nodes_[input.variable]);
    }
    if (op.form == Form::cell) return cell(op, std::move(operands));

    const Shape first = algebra_.shape(operands[0]);
    if (!first.is_matrix()) return std::nullopt;
    switch (op.form) {
      case Form::reduce_all:
      case Form::reduce_rows:
      case Form::reduce_columns: return algebra_.reduce(op.form, op.reduction, operands[0]);
      case Form::transpose: return algebra_.transpose(operands[0]);
      case Form::row_count: return algebra_.size(first.rows);
      case Form::column_count: return algebra_.size(first.cols);
      case Form::diag:
        if (!first.cols.is_one() && !match(first.rows, first.cols)) return std::nullopt;
        return algebra_.diag(operands[0]);
      case Form::product: {
        const Shape second = algebra_.shape(operands[1]);
        if (!second.is_matrix() || !match(first.cols, second.rows)) return std::nullopt;
        std::vector<NodeId> factors;
        collect_factors(instruction, factors);
        return algebra_.product(factors);
      }
      case Form::solve: return solve(op, std::move(operands));
      case Form::index: return slice(instruction, std::move(operands));
      case Form::join_columns: return join(op, std::move(operands));
      default: bug("an operator that does not belong in a region");
    }
  }

  std::optional<NodeId> cell(const Operator& op, std::vector<NodeId> operands) {
    Shape result;
    for (const NodeId operand : operands) {
      const Shape given = algebra_.shape(operand);
      if (given.is == Shape::Is::other) return std::nullopt;
      if (!broadcast(result.rows, given.rows) || !broadcast(result.cols, given.cols)) return std::nullopt;
    }
    const NodeId node = algebra_.cell(op, std::move(operands));
    if (!algebra_.shape(node).is_matrix()) algebra_.graph().must_run.push_back(node);
    return node;
  }

  // It is never fused. Being in the region only spares a loop's body a second one.
  std::optional<NodeId> solve(const Operator& op, std::vector<NodeId> operands) {
    const Shape right = algebra_.shape(operands[1]);
    if (!right.is_matrix()) return std::nullopt;
    const Shape result = Shape::matrix(algebra_.shape(operands[0]).cols, right.cols);
    return algebra_.graph().must_run.emplace_back(algebra_.operation(op, std::move(operands), result));
  }

  std::optional<NodeId> slice(const ir::Instruction& index, std::vector<NodeId> operands) {
    const Shape target = algebra_.shape(operands[0]);
    const Index first = index.inputs[3].constant.integer();
    const Index last = index.inputs[4].constant.is(Kind::none) ? first : index.inputs[4].constant.integer();
    const Index known_cols = target.cols.is_fixed() ? target.cols.count() : std::numeric_limits<std::int32_t>::max();
    if (first < 1 || first > last || last > known_cols) return std::nullopt;
    const NodeId node =
        algebra_.operation(*index.op, std::move(operands), Shape::matrix(target.rows, Size::fixed(last - first + 1)));
    if (!target.cols.is_fixed()) algebra_.graph().must_run.push_back(node);
    return node;
  }

  std::optional<NodeId> join(const Operator& op, std::vector<NodeId> operands) {
    const Size rows = algebra_.shape(operands[0]).rows;
    std::vector<Size> widths;
    Index fixed_sum = 0;
    for (const NodeId operand : operands) {
      const Shape given = algebra_.shape(operand);
      if (!given.is_matrix() || !match(rows, given.rows)) return std::nullopt;
      widths.push_back(given.cols);
      fixed_sum += given.cols.is_fixed() ? given.cols.count() : kWidestFixed + 1;
    }
    if (operands.size() < 2) return std::nullopt;
    Size cols = Size::fixed(fixed_sum);
    if (fixed_sum > kWidestFixed) {
      auto& sums = algebra_.graph().sizes.sums;
      cols = Size::symbol(symbol_count_ + sums.size());
      sums.push_back(std::move(widths));
    }
    return algebra_.operation(op, std::move(operands), Shape::matrix(rows, cols));
  }

  // A product that is used elsewhere too stays one factor, because it has to be computed anyway.
  void collect_factors(const ir::Instruction& product, std::vector<NodeId>& factors) const {
    for (const ir::Operand& input : product.inputs) {
      const bool is_computed = input.variable >= region_.inputs.size();
      const auto* source = is_computed ? &region_.instructions[input.variable - region_.inputs.size()] : nullptr;
      if (source != nullptr && source->op->form == Form::product && uses_[input.variable] == 1) {
        collect_factors(*source, factors);
      } else {
        factors.push_back(nodes_[input.variable]);
      }
    }
  }

  bool broadcast(Size& size, Size other) {
    if (size.is_one()) size = other;
    return other.is_one() || match(size, other);
  }

  // Whether two sizes can be equal. If only a run can tell, the plan will check.
  bool match(Size a, Size b) {
    if (a == b) return true;
    if (a.is_one() || b.is_one() || (a.is_fixed() && b.is_fixed())) return false;
    algebra_.graph().sizes.equal.emplace_back(a, b);
    return true;
  }

  const ir::Region& region_;
  std::size_t symbol_count_;
  Algebra algebra_;
  std::vector<int> uses_;      // by variable
  std::vector<NodeId> nodes_;  // by variable
};

}  // namespace

std::optional<Graph> build_graph(const ir::Region& region, const Signature& signature) {
  return GraphBuilder(region, signature).build();
}

}  // namespace fanfold::fusion
