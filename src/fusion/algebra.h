#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "fusion/graph.h"

namespace fanfold::fusion {

// Builds a graph in which transposes and diagonal matrices have been rewritten away wherever an identity allows.
// Each method needs operands whose shapes fit, and returns a node with the value that its name says.
class Algebra {
 public:
  explicit Algebra(const Signature& signature);

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] Shape shape(NodeId id) const { return graph_[id].shape; }
  // Where the nodes added from now on were written.
  void set_site(const ir::Site& site) { site_ = &site; }

  NodeId constant(const Value& value);
  NodeId size(Size rows, Size cols = {});
  NodeId cell(const Operator& op, std::vector<NodeId> operands);
  NodeId reduce(Form form, Reduction reduction, NodeId matrix);
  NodeId transpose(NodeId matrix);
  NodeId diag(NodeId matrix);
  // Multiplies in the order that costs least.
  NodeId product(std::span<const NodeId> factors);
  // An operator that has no identities.
  NodeId operation(const Operator& op, std::vector<NodeId> operands, Shape shape);

 private:
  NodeId add(Node node);
  NodeId multiply(NodeId left, NodeId right);
  NodeId multiply_cells(NodeId a, NodeId b) { return cell(cell_operator(CellOp::multiply), {a, b}); }
  std::optional<NodeId> diagonal_of_product(NodeId product);
  // The matrix that `id` is the transpose of, or the column that it is the diagonal matrix of.
  [[nodiscard]] std::optional<NodeId> transposed(NodeId id) const;
  [[nodiscard]] std::optional<NodeId> diagonal(NodeId id) const;

  Graph graph_;
  const ir::Site* site_ = nullptr;
  std::map<std::tuple<Node::Is, const Operator*, std::vector<NodeId>, std::string, Size, Size>, NodeId> known_;
};

}  // namespace fanfold::fusion
