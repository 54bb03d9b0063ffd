#include "fusion/algebra.h"

#include <algorithm>
#include <cmath>

#include "fusion/sparsity.h"
#include "ir/print.h"

namespace fanfold::fusion {

Algebra::Algebra(const Signature& signature) : graph_{.magnitudes = signature.magnitudes} {
  for (const Shape& shape : signature.inputs) graph_.nodes.push_back({.is = Node::Is::input, .shape = shape});
  for (NodeId id = 0; id < std::ssize(signature.sparsity_classes); ++id) {
    const int sparsity = signature.sparsity_classes[id];
    if (sparsity > 0) graph_.nodes[id].sparsity = {.density = std::ldexp(0.5, -2 * sparsity), .fills = {{id, 0.0}}};
  }
}

NodeId Algebra::add(Node node) {
  const auto [entry, is_new] = known_.try_emplace(
      {node.is, node.op, node.inputs, ir::constant_text(node.constant), node.extent.rows, node.extent.cols},
      graph_.size());
  if (is_new) {
    node.site = site_;
    if (node.is == Node::Is::operation) node.sparsity = infer_sparsity(graph_, node);
    graph_.nodes.push_back(std::move(node));
  }
  return entry->second;
}

NodeId Algebra::constant(const Value& value) {
  return add({.is = Node::Is::constant,
              .shape = {value.is_number() ? Shape::Is::number : Shape::Is::other},
              .constant = value});
}

NodeId Algebra::size(Size rows, Size cols) { return add({.is = Node::Is::size, .extent = Shape::matrix(rows, cols)}); }

NodeId Algebra::operation(const Operator& op, std::vector<NodeId> operands, Shape shape) {
  return add({.shape = shape, .op = &op, .inputs = std::move(operands)});
}

std::optional<NodeId> Algebra::transposed(NodeId id) const {
  return graph_[id].has(Form::transpose) ? std::optional(graph_[id].inputs[0]) : std::nullopt;
}

std::optional<NodeId> Algebra::diagonal(NodeId id) const {
  return graph_[id].has(Form::diag) && !shape(id).cols.is_one() ? std::optional(graph_[id].inputs[0]) : std::nullopt;
}

NodeId Algebra::cell(const Operator& op, std::vector<NodeId> operands) {
  Shape result;
  bool all_transposed = true;
  for (const NodeId operand : operands) {
    const Shape given = shape(operand);
    if (!given.is_matrix()) continue;
    result =
        Shape::matrix(result.rows.is_one() ? given.rows : result.rows, result.cols.is_one() ? given.cols : result.cols);
    all_transposed &= transposed(operand).has_value();
  }
  if (result.is_matrix() && all_transposed) {
    // Moving the transpose outward lets a product absorb it, as in (t(X) * t(w)) %*% X.
    for (NodeId& operand : operands) operand = transposed(operand).value_or(operand);
    return transpose(cell(op, std::move(operands)));
  }
  if (result.is_matrix() && op.cell == CellOp::power) {
    const Value& exponent = graph_[operands[1]].constant;
    if (exponent.is_number() && exponent.number() == 2) return multiply_cells(operands[0], operands[0]);
  }
  return operation(op, std::move(operands), result);
}

NodeId Algebra::reduce(Form form, Reduction reduction, NodeId matrix) {
  const Shape given = shape(matrix);
  if (const auto inner = transposed(matrix)) {
    if (form == Form::reduce_all) return reduce(form, reduction, *inner);
    return transpose(reduce(form == Form::reduce_rows ? Form::reduce_columns : Form::reduce_rows, reduction, *inner));
  }
  if (const auto column = diagonal(matrix); column && reduction == Reduction::sum) {
    if (form == Form::reduce_all) return reduce(form, reduction, *column);
    return form == Form::reduce_rows ? *column : transpose(*column);
  }
  const Size one;
  if (reduction == Reduction::mean) {
    const NodeId count =
        size(form == Form::reduce_rows ? one : given.rows, form == Form::reduce_columns ? one : given.cols);
    return cell(cell_operator(CellOp::divide), {reduce(form, Reduction::sum, matrix), count});
  }
  const Shape result = form == Form::reduce_rows ? Shape::matrix(given.rows, one) : Shape::matrix(one, given.cols);
  return operation(reduce_operator(form, reduction), {matrix}, form == Form::reduce_all ? Shape{} : result);
}

NodeId Algebra::transpose(NodeId matrix) {
  const Shape given = shape(matrix);
  if (diagonal(matrix) || (given.rows.is_one() && given.cols.is_one())) return matrix;
  if (const auto inner = transposed(matrix)) return *inner;
  return operation(operator_of(Form::transpose), {matrix}, Shape::matrix(given.cols, given.rows));
}

NodeId Algebra::diag(NodeId matrix) {
  const Shape given = shape(matrix);
  if (given.rows.is_one()) return matrix;
  if (given.cols.is_one()) return operation(operator_of(Form::diag), {matrix}, Shape::matrix(given.rows, given.rows));
  if (const auto column = diagonal(matrix)) return *column;
  if (const auto inner = transposed(matrix)) return diag(*inner);
  if (const auto column = diagonal_of_product(matrix)) return *column;
  return operation(operator_of(Form::diag), {matrix}, Shape::matrix(given.rows, {}));
}

// Takes n dot products rather than n * n, as in the leverages diag(X %*% A %*% t(X)).
std::optional<NodeId> Algebra::diagonal_of_product(NodeId product) {
  const Node node = graph_[product];
  if (node.has(Form::product_tn)) {
    return transpose(reduce(Form::reduce_columns, Reduction::sum, multiply_cells(node.inputs[0], node.inputs[1])));
  }
  if (!node.has(Form::product) && !node.has(Form::product_nt)) return std::nullopt;
  const NodeId right = node.has(Form::product) ? transpose(node.inputs[1]) : node.inputs[1];
  return reduce(Form::reduce_rows, Reduction::sum, multiply_cells(node.inputs[0], right));
}

NodeId Algebra::multiply(NodeId left, NodeId right) {
  const auto left_diagonal = diagonal(left);
  const auto right_diagonal = diagonal(right);
  if (left_diagonal && right_diagonal) return diag(multiply_cells(*left_diagonal, *right_diagonal));
  if (left_diagonal) return multiply_cells(right, *left_diagonal);
  if (right_diagonal) return multiply_cells(left, transpose(*right_diagonal));

  const auto left_inner = transposed(left);
  const auto right_inner = transposed(right);
  const Shape result = Shape::matrix(shape(left).rows, shape(right).cols);
  // Passes over a sparse matrix take it as the left factor, and a dense one row by row on the right.
  const bool is_left_sparse = graph_[left].is_sparse();
  const bool is_right_sparse = graph_[right].is_sparse();
  if (is_left_sparse && !is_right_sparse) {
    return operation(operator_of(left_inner ? Form::product_tn : Form::product), {left_inner.value_or(left), right},
                     result);
  }
  if (left_inner && (right_inner || (is_right_sparse && !is_left_sparse))) {
    return transpose(multiply(transpose(right), *left_inner));
  }
  if (left_inner) return operation(operator_of(Form::product_tn), {*left_inner, right}, result);
  if (right_inner) return operation(operator_of(Form::product_nt), {left, *right_inner}, result);
  return operation(operator_of(Form::product), {left, right}, result);
}

NodeId Algebra::product(std::span<const NodeId> factors) {
  // best[first][last] multiplies factors first to last, as those before `split` times the rest.
  struct Choice {
    double cost = 0;
    std::size_t split = 0;
    bool is_diagonal = false;
    double density = 1;
  };
  const std::size_t count = factors.size();
  std::vector best(count, std::vector<Choice>(count));
  for (std::size_t first = count; first-- > 0;) {
    best[first][first].is_diagonal = diagonal(factors[first]).has_value();
    best[first][first].density = graph_[factors[first]].sparsity.density;
    for (std::size_t last = first + 1; last < count; ++last) {
      const double cells = graph_.estimate(shape(factors[first]).rows) * graph_.estimate(shape(factors[last]).cols);
      for (std::size_t split = last; split > first; --split) {
        const Choice& left = best[first][split - 1];
        const Choice& right = best[split][last];
        // The terms in a cell of the result. Where they are fewer than one, that is its density.
        double per_cell = graph_.estimate(shape(factors[split]).rows) * left.density * right.density;
        if (left.is_diagonal || right.is_diagonal) per_cell = left.is_diagonal ? right.density : left.density;
        if (left.density == 1 || right.density == 1) per_cell = std::max(per_cell, 1.0);
        const double cost = left.cost + right.cost + (cells * per_cell);
        if (split == last || cost < best[first][last].cost) {
          best[first][last] = {cost, split, left.is_diagonal && right.is_diagonal, std::min(per_cell, 1.0)};
        }
      }
    }
  }
  const auto build = [&](const auto& self, std::size_t first, std::size_t last) -> NodeId {
    if (first == last) return factors[first];
    const std::size_t split = best[first][last].split;
    const NodeId left = self(self, first, split - 1);
    return multiply(left, self(self, split, last));
  };
  return build(build, 0, count - 1);
}

}  // namespace fanfold::fusion
