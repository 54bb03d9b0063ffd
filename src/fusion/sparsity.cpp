#include "fusion/sparsity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace fanfold::fusion {
namespace {

// A product that is expected to be fuller than this is planned as dense.
constexpr double kDensest = 0.25;

// A constant, or nothing for a finite value that only a run can tell.
using Known = std::optional<double>;

Known value_outside(const Graph& graph, const Node& user, std::size_t input, NodeId driver) {
  const Node& operand = graph[user.inputs[input]];
  if (operand.is == Node::Is::constant) return operand.constant.number();
  const auto fill = operand.sparsity.fills.find(driver);
  return fill != operand.sparsity.fills.end() && fills_shape(operand.shape, user.shape) ? Known(fill->second) : Known();
}

bool holds_product(const Graph& graph, NodeId id) {
  return graph[id].sparsity.holds_product || is_dense_product(graph, id);
}

// What a cell-wise node holds where `driver` has no entry.
Known propagate(const Graph& graph, const Node& node, NodeId driver) {
  std::array<Known, 3> given{0.0, 0.0, 0.0};
  for (std::size_t i = 0; i < node.inputs.size(); ++i) given[i] = value_outside(graph, node, i, driver);
  const auto& [a, b, c] = given;
  const CellOp op = node.op->cell;
  // As in the unfused operator, a zero wins against another matrix's NaN or infinity, but not against a constant's.
  const bool has_constant =
      std::ranges::any_of(node.inputs, [&](NodeId input) { return graph[input].is == Node::Is::constant; });
  if (node.op->zeros == Zeros::kept_if_any && !has_constant && (a == 0.0 || b == 0.0)) return 0.0;
  if (a && b && c) return cell_meaning(op, *a, *b, *c);
  if (op == CellOp::if_else && a) return *a != 0 ? b : c;
  // Any other divisor is searched for zeros, since scripts count on the NaN of an empty row over its sum.
  if (op == CellOp::divide && a == 0.0 && holds_product(graph, node.inputs[1])) return 0.0;
  return std::nullopt;
}

// Whether zeros stay zero for usual operands, as in X + Y, X > threshold and X / rowSums(X).
bool usually_keeps_zeros(const Graph& graph, const Node& node) {
  std::array<double, 3> usual{};
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Node& operand = graph[node.inputs[i]];
    if (operand.is_sparse() && fills_shape(operand.shape, node.shape)) continue;
    if (operand.shape.is_matrix() && node.op->cell != CellOp::divide) return false;
    usual[i] = operand.is == Node::Is::constant ? operand.constant.number() : 1;
  }
  return cell_meaning(node.op->cell, usual[0], usual[1], usual[2]) == 0;
}

Sparsity stored_by_itself(const Graph& graph, double density) {
  return {.density = std::min(density, kDensest), .fills = {{graph.size(), 0.0}}};
}

Sparsity of_cells(const Graph& graph, const Node& node) {
  Sparsity sparsity;
  std::set<NodeId> drivers;
  double sparse_operands = 0;
  for (const NodeId input : node.inputs) {
    const Node& operand = graph[input];
    if (!fills_shape(operand.shape, node.shape)) continue;
    sparsity.holds_product |= holds_product(graph, input);
    if (operand.is_sparse()) sparse_operands += operand.sparsity.density;
    for (const auto& [driver, fill] : operand.sparsity.fills) drivers.insert(driver);
  }
  for (const NodeId driver : drivers) {
    const Known fill = propagate(graph, node, driver);
    if (fill) sparsity.fills[driver] = *fill;
    if (fill == 0.0) sparsity.density = std::min(sparsity.density, graph[driver].sparsity.density);
  }
  // The unfused operator sees the values, and keeps its result sparse if they allow.
  if (sparsity.fills.empty() && sparse_operands > 0 && usually_keeps_zeros(graph, node)) {
    return stored_by_itself(graph, sparse_operands);
  }
  return sparsity;
}

double expected_density(const Graph& graph, const Node& node) {
  const Node& first = graph[node.inputs[0]];
  switch (node.op->form) {
    case Form::transpose:
    case Form::index: return first.sparsity.density;
    case Form::diag: return graph.is_known_large(node.shape.rows) ? 1 / graph.estimate(node.shape.rows) : 1;
    case Form::join_columns: {
      double entries = 0;
      for (const NodeId input : node.inputs)
        entries += graph[input].sparsity.density * graph.estimate(graph[input].shape.cols);
      return std::ranges::any_of(node.inputs, [&](NodeId input) { return graph[input].is_sparse(); })
                 ? entries / graph.estimate(node.shape.cols)
                 : 1;
    }
    case Form::product:
    case Form::product_nt:
    case Form::product_tn: {
      const Node& second = graph[node.inputs[1]];
      if (!first.is_sparse() || !second.is_sparse()) return 1;
      const double inner = graph.estimate(node.has(Form::product_tn) ? first.shape.rows : first.shape.cols);
      return -std::expm1(-inner * first.sparsity.density * second.sparsity.density);
    }
    default: return 1;
  }
}

}  // namespace

bool fills_shape(const Shape& operand, const Shape& result) {
  return operand.is_matrix() && operand.rows.is_one() == result.rows.is_one() &&
         operand.cols.is_one() == result.cols.is_one();
}

bool is_dense_product(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has(Form::transpose)) return is_dense_product(graph, node.inputs[0]);
  const auto is_dense = [&](NodeId factor) { return !graph[factor].is_sparse() && !graph.is_vast(factor); };
  return node.is_product() && std::ranges::all_of(node.inputs, is_dense) && !node.shape.rows.is_one() &&
         !node.shape.cols.is_one();
}

Sparsity infer_sparsity(const Graph& graph, const Node& node) {
  if (!node.shape.is_matrix() || node.shape.cols.is_one()) return {};
  if (node.has(Form::cell)) return of_cells(graph, node);
  const double density = expected_density(graph, node);
  return density <= kDensest ? stored_by_itself(graph, density) : Sparsity{};
}

std::optional<NodeId> best_driver(const Graph& graph, NodeId id, bool only_zero) {
  std::optional<NodeId> best;
  for (const auto& [driver, fill] : graph[id].sparsity.fills) {
    if (only_zero && fill != 0) continue;
    if (!best || graph[driver].sparsity.density < graph[*best].sparsity.density) best = driver;
  }
  return best;
}

}  // namespace fanfold::fusion
