#include "fusion/templates.h"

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

}  // namespace

Layouts Layouts::with(const Layouts& other) const {
  const bool one_width = width.is_one() || other.width.is_one() || width == other.width;
  return {narrow && other.narrow, wide && other.wide && one_width, width.is_one() ? other.width : width};
}

Role role_of(const Graph& graph, NodeId id) {
  const Role role = role_by_form(graph[id]);
  return role != Role::unfused && layouts_of(graph, id).any() ? role : Role::unfused;
}

Layouts layouts_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  Layouts layouts = layouts_for(node.shape.cols);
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
  return role_by_form(node) == Role::closing ? graph[node.inputs[0]].shape.rows : node.shape.rows;
}

bool is_streamed(const Graph& graph, NodeId id, std::size_t input) {
  const Node& node = graph[id];
  const Shape& given = graph[node.inputs[input]].shape;
  if (!given.is_matrix()) return false;
  if (node.has(Form::cell)) return given.rows.is_one() == node.shape.rows.is_one();
  return input == 0 || !(node.has(Form::product) || node.has(Form::product_nt));
}

bool is_costly(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.has(Form::cell)) return node.op->cost >= kCostlyOperator;
  return !node.has(Form::index) && !node.has(Form::join_columns);
}

}  // namespace fanfold::fusion
