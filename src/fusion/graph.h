#pragma once

#include <map>
#include <string>
#include <vector>

#include "fusion/plan.h"
#include "fusion/signature.h"

namespace fanfold::fusion {

using NodeId = int;
inline constexpr NodeId kNoNode = -1;

struct Sparsity {
  // The expected share of cells that are stored: 1 if dense. A run may find otherwise, which only costs time.
  double density = 1;
  // By sparse matrix of the same shape: the one value that the node has wherever that has no entry.
  std::map<NodeId, double> fills;
  bool holds_product = false;  // a dense product is among the cell-wise operators that compute it
};

// Says that a node is computed in a pass over the entries of a sparse matrix.
struct AtEntries {
  NodeId driver = kNoNode;
  // The node aggregates or multiplies its first input, which is `fill` outside the entries. Otherwise the node has a
  // value for each entry, and if it is stored then with the driver's pattern.
  bool is_ending = false;
  double fill = 0;
};

struct Node {
  enum class Is : std::uint8_t {
    input,      // the region's input of the same number
    constant,   // `constant`
    size,       // `extent.rows * extent.cols`
    operation,  // `op` on `inputs`
  };

  [[nodiscard]] bool has(Form form) const { return is == Is::operation && op->form == form; }
  [[nodiscard]] bool is_product() const { return has(Form::product) || has(Form::product_tn) || has(Form::product_nt); }
  [[nodiscard]] bool is_sparse() const { return sparsity.density < 1; }
  [[nodiscard]] bool has_driver() const { return at.driver != kNoNode; }
  [[nodiscard]] bool is_sampled_product() const { return has_driver() && !at.is_ending && is_product(); }

  Is is = Is::operation;
  Shape shape;
  const Operator* op = nullptr;
  std::vector<NodeId> inputs;
  Value constant;
  Shape extent;
  std::string name;  // the variable that holds it, if any does
  const ir::Site* site = nullptr;
  Sparsity sparsity;
  AtEntries at;
};

// A region's operators with their shapes. Each node follows its inputs and its driver, and no two are the same.
struct Graph {
  const Node& operator[](NodeId id) const { return nodes[id]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes.size()); }

  // Within a factor of two where the signature has the magnitude, and otherwise a guess.
  [[nodiscard]] double estimate(Size count) const;
  [[nodiscard]] bool is_known_large(Size count) const;
  // Too many cells to store or to visit, so a run can succeed only where the matrix turns out sparse.
  [[nodiscard]] bool is_vast(NodeId id) const;

  std::vector<Node> nodes;
  std::vector<NodeId> outputs;
  // Operators that can fail in ways that shapes do not show, and so run even if nothing uses them.
  std::vector<NodeId> must_run;
  SizeRules sizes;
  std::vector<std::uint8_t> magnitudes;  // the signature's
};

}  // namespace fanfold::fusion
