#pragma once

#include <optional>

#include "fusion/graph.h"

// What is expected of a node's storage, and what it holds where a sparse matrix has no entry.
namespace fanfold::fusion {

// For an operation whose inputs are in the graph, and which will be its next node.
Sparsity infer_sparsity(const Graph& graph, const Node& node);

// The sparse matrix with the fewest entries outside which the node is constant, or with `only_zero` is zero.
std::optional<NodeId> best_driver(const Graph& graph, NodeId id, bool only_zero);

// Whether an operand of a cell-wise result has a cell for each of the result's, and so is not broadcast.
bool fills_shape(const Shape& operand, const Shape& result);

// Whether it is a product of two dense matrices, any cell of which can be had for one dot product.
bool is_dense_product(const Graph& graph, NodeId id);

}  // namespace fanfold::fusion
