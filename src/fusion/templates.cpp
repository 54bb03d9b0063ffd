#include "fusion/templates.h"

#include <algorithm>

namespace fanfold::fusion {
namespace {

// Of a cell operator: about a call of a vector function.
constexpr int kCostlyOperator = 8;

Layouts layouts_for(Size width) { return {width.is_fixed() && width.count() <= kWidestFixed, true, width}; }

Role role_by_form(const Node& node) {
  if (node.is != Node::Is::operation) return Role::unfused;
  switch (node.op->form) {
    case Form::cell: return node.shape.is_matrix() ? Role::per_row : Role::unfused;
    case Form::reduce_rows:
    case Form::product:
    case Form::product_nt:
    case Form::index:
    case Form::join_columns: return Role::per_row;
    case Form::reduce_all:
    case Form::reduce_columns:
    case Form::product_tn: return Role::closing;
    default: return Role::unfused;
  }
}

// Without a driver, a kernel takes sparse matrices only to broadcast or write out their rows, or to multiply them by
// something dense.
bool needs_sparse_operator(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto would_be_scanned = [&](NodeId matrix) { return !graph[matrix].is_sparse() && graph.is_vast(matrix); };
  if (node.is_sparse() || would_be_scanned(id) || std::ranges::any_of(node.inputs, would_be_scanned)) return true;
  if (node.has(Form::cell)) return false;
  if (node.has(Form::product) || node.has(Form::product_tn)) return graph[node.inputs[1]].is_sparse();
  return std::ranges::any_of(node.inputs, [&](NodeId input) { return graph[input].is_sparse(); });
}

}  // namespace

Layouts Layouts::with(const Layouts& other) const {
  const bool one_width = width.is_one() || other.width.is_one() || width == other.width;
  return {narrow && other.narrow, wide && other.wide && one_width, width.is_one() ? other.width : width};
}

Role role_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has_driver()) return node.at.is_ending ? Role::closing : Role::per_row;
  const Role role = role_by_form(node);
  if (role == Role::unfused || needs_sparse_operator(graph, id)) return Role::unfused;
  return layouts_of(graph, id).any() ? role : Role::unfused;
}

Layouts layouts_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has_driver()) return {};
  Layouts layouts = layouts_for(node.shape.cols);
  if (multiplies_sparse_rows(graph, id)) return layouts;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has(Form::cell) || is_streamed(graph, id, i))
      layouts = layouts.with(layouts_for(graph[node.inputs[i]].shape.cols));
  }
  // The wide layout has only the products that come down to a reduction of cell-wise products.
  if (node.has(Form::product) || node.has(Form::product_nt)) layouts.wide &= node.shape.cols.is_one();
  if (node.has(Form::product_tn)) layouts.wide &= node.shape.rows.is_one() || node.shape.cols.is_one();
  if (node.has(Form::index) || node.has(Form::join_columns)) layouts.wide = false;
  return layouts;
}

Size pass_rows(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has_driver()) return graph[node.at.driver].shape.rows;
  return role_by_form(node) == Role::closing ? graph[node.inputs[0]].shape.rows : node.shape.rows;
}

bool is_streamed(const Graph& graph, NodeId id, std::size_t input) {
  const Node& node = graph[id];
  const Shape& given = graph[node.inputs[input]].shape;
  if (!given.is_matrix() || node.is_sampled_product()) return false;
  if (node.has_driver()) return node.at.is_ending ? input == 0 : !(given.rows.is_one() && given.cols.is_one());
  if (node.has(Form::cell)) return given.rows.is_one() == node.shape.rows.is_one();
  return input == 0 || !(node.has(Form::product) || node.has(Form::product_nt));
}

bool may_fuse(const Graph& graph, NodeId id, std::size_t input) {
  const NodeId source = graph[id].inputs[input];
  if (input == 0 && multiplies_sparse_rows(graph, id)) return false;
  return is_streamed(graph, id, input) && role_of(graph, source) == Role::per_row &&
         graph[source].at.driver == graph[id].at.driver;
}

bool multiplies_sparse_rows(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return node.is_product() && !node.has_driver() && graph[node.inputs[0]].is_sparse();
}

bool rounds_by_layout(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has_driver() || (!node.is_product() && !node.has(Form::reduce_rows))) return false;
  const Size terms = graph[node.inputs[0]].shape.cols;
  return terms.is_fixed() && terms.count() >= kNarrowestWide && node.shape.cols.is_one();
}

bool is_costly(const Node& cell) { return cell.op->cost >= kCostlyOperator; }

}  // namespace fanfold::fusion
