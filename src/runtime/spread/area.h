#pragma once

#include <algorithm>

#include "runtime/part_update.h"

namespace fanfold::runtime::spread {

// Rows [top, bottom) and columns [left, right), counted from 0. A list has one column.
struct Area {
  static Area of(const PartUpdate& part) { return {part.row, part.row + part.rows, part.col, part.col + part.cols}; }

  [[nodiscard]] Index rows() const { return bottom - top; }
  [[nodiscard]] Index cols() const { return right - left; }
  [[nodiscard]] bool is_empty() const { return bottom <= top || right <= left; }
  [[nodiscard]] Index cells() const { return is_empty() ? 0 : rows() * cols(); }

  [[nodiscard]] Area within(const Area& other) const {
    return {std::max(top, other.top), std::min(bottom, other.bottom), std::max(left, other.left),
            std::min(right, other.right)};
  }
  // The least that holds both.
  [[nodiscard]] Area around(const Area& other) const {
    if (is_empty() || other.is_empty()) return is_empty() ? other : *this;
    return {std::min(top, other.top), std::max(bottom, other.bottom), std::min(left, other.left),
            std::max(right, other.right)};
  }
  [[nodiscard]] bool holds(const Area& other) const { return within(other) == other; }
  // Whether the two together are an area.
  [[nodiscard]] bool joins(const Area& other) const {
    return around(other).cells() - cells() == other.cells() - within(other).cells();
  }
  bool operator==(const Area&) const = default;

  Index top = 0;
  Index bottom = 0;
  Index left = 0;
  Index right = 0;
};

// Areas that were written, with neighbours joined as they come.
class WrittenAreas {
 public:
  void add(const Area& area) {
    if (area.is_empty() || (!areas_.empty() && areas_.back().holds(area))) return;
    cells_ += area.cells();
    Area joined = area;
    for (; !areas_.empty() && areas_.back().joins(joined); areas_.pop_back()) joined = joined.around(areas_.back());
    areas_.push_back(joined);
  }
  // At least as many as the areas have.
  [[nodiscard]] Index cells() const { return cells_; }
  [[nodiscard]] std::size_t count() const { return areas_.size(); }
  std::vector<Area> take() {
    cells_ = 0;
    return std::exchange(areas_, {});
  }

 private:
  std::vector<Area> areas_;
  Index cells_ = 0;
};

}  // namespace fanfold::runtime::spread
