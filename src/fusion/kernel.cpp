#include "fusion/kernel.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace fanfold::fusion {

std::string Kernel::key() const {
  std::string key = text("{}", fmt::underlying(layout));
  for (const Node& node : nodes) {
    key += text(";n{} {} {} {} {} {} {}", fmt::underlying(node.does), node.width, node.inputs, node.operand,
                node.first_column, fmt::underlying(node.cell), fmt::underlying(node.reduction));
  }
  for (const Output& output : outputs) {
    key += text(";o{} {} {} {} {}", fmt::underlying(output.does), output.node, output.right, output.symmetric,
                fmt::underlying(output.reduction));
  }
  return key;
}

Index Kernel::scratch_rows() const {
  if (std::ranges::count(nodes, Node::Does::reduce, &Node::does) == 0) return 0;
  return std::ranges::count_if(
      nodes, [](const Node& node) { return node.does == Node::Does::cell && node.width == kRunTimeWidth; });
}

}  // namespace fanfold::fusion
