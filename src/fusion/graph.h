#pragma once

#include <string>
#include <vector>

#include "fusion/plan.h"
#include "fusion/signature.h"

namespace fanfold::fusion {

using NodeId = int;

struct Node {
  enum class Is : std::uint8_t {
    input,      // the region's input of the same number
    constant,   // `constant`
    size,       // `extent.rows * extent.cols`
    operation,  // `op` on `inputs`
  };

  [[nodiscard]] bool has(Form form) const { return is == Is::operation && op->form == form; }

  Is is = Is::operation;
  Shape shape;
  const Operator* op = nullptr;
  std::vector<NodeId> inputs;
  Value constant;
  Shape extent;
  std::string name;  // the variable that holds it, if any does
  const ir::Site* site = nullptr;
};

// A region's operators with their shapes. Each node follows its inputs, and no two are the same.
struct Graph {
  const Node& operator[](NodeId id) const { return nodes[id]; }
  [[nodiscard]] NodeId size() const { return static_cast<NodeId>(nodes.size()); }

  std::vector<Node> nodes;
  std::vector<NodeId> outputs;
  // Operators on scalars, which can fail in ways that shapes do not show, and so run even if nothing uses them.
  std::vector<NodeId> must_run;
  SizeRules sizes;
};

}  // namespace fanfold::fusion
