#pragma once

#include <cstddef>
#include <type_traits>

#include "table/rows/shape.h"

namespace fanfold::table::rows {

// Where one column lies in a row. A head starts with a bit for each column, set where it is null, and goes on with the
// booleans (a byte each) and fixed values, which are zeros where null. A tail holds the other columns in order: a
// string as a varint length and its bytes (none where null), and the rest as nested.h describes (nothing where null).
struct Slot {
  // Wider values go in the tail, where a null takes no room.
  static constexpr std::size_t kWidestInHead = 64;

  [[nodiscard]] bool in_tail() const {
    if (shape.layout == Layout::fixed) return shape.width > kWidestInHead;
    return shape.layout != Layout::nothing && shape.layout != Layout::bit;
  }
  [[nodiscard]] std::size_t head_width() const {
    if (in_tail()) return 0;
    return shape.layout == Layout::bit ? 1 : shape.width;
  }
  [[nodiscard]] std::size_t null_byte() const { return column / 8; }
  [[nodiscard]] char null_mask() const { return static_cast<char>(1U << (column % 8)); }

  Shape shape;
  std::size_t column;
  std::size_t head_offset;
};

inline std::size_t null_bytes(std::size_t columns) { return (columns + 7) / 8; }

// Calls `visit` with `width`, as a constant if it is a usual one, so that copying a value is a single move.
template <class Visit>
void with_width(std::size_t width, const Visit& visit) {
  switch (width) {
    case 0: return visit(std::integral_constant<std::size_t, 0>{});
    case 1: return visit(std::integral_constant<std::size_t, 1>{});
    case 2: return visit(std::integral_constant<std::size_t, 2>{});
    case 4: return visit(std::integral_constant<std::size_t, 4>{});
    case 8: return visit(std::integral_constant<std::size_t, 8>{});
    case 16: return visit(std::integral_constant<std::size_t, 16>{});
    default: return visit(width);
  }
}

}  // namespace fanfold::table::rows
