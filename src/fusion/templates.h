#pragma once

#include "fusion/graph.h"

// Which operators a pass over rows can take, and in which layouts.
namespace fanfold::fusion {

// From this width on, a row fills enough vectors by itself, and transposing it into lanes only costs.
inline constexpr int kNarrowestWide = 16;

enum class Role : std::uint8_t {
  unfused,  // no kernel can compute it
  per_row,  // a row of it needs only the same row of its streamed inputs
  closing,  // sums up all rows, so nothing in the same pass can use it
};

// The layouts in which a set of nodes could share a pass.
struct Layouts {
  [[nodiscard]] bool any() const { return narrow || wide; }
  [[nodiscard]] Layouts with(const Layouts& other) const;

  bool narrow = true;
  bool wide = true;
  Size width;  // in the wide layout, the one width other than 1
};

Role role_of(const Graph& graph, NodeId id);

// The rest need a node whose role is not `unfused`.
Layouts layouts_of(const Graph& graph, NodeId id);
// How many rows the pass that computes the node goes over.
Size pass_rows(const Graph& graph, NodeId id);
// Whether an input is read a row at a time. The others are read whole, or broadcast, and must be complete beforehand.
bool is_streamed(const Graph& graph, NodeId id, std::size_t input);
// Whether an input that is streamed may be computed in the node's own pass.
bool may_fuse(const Graph& graph, NodeId id, std::size_t input);
// Whether it is a product, in a pass over rows, whose left factor is sparse. The kernel sees only the dense side.
bool multiplies_sparse_rows(const Graph& graph, NodeId id);
// Whether it adds along rows in an order that depends on its pass's layout. Two passes that both computed it could
// differ in the last bit, and D == min(D) would then find nothing.
bool rounds_by_layout(const Graph& graph, NodeId id);
// Whether a cell-wise operator is bound by arithmetic rather than by memory.
bool is_costly(const Node& cell);

}  // namespace fanfold::fusion
