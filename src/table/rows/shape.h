#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace fanfold::table::rows {

// How Arrow stores a type, whatever its values mean.
enum class Layout : std::uint8_t {
  nothing,
  bit,
  fixed,
  string,
  string_view,
  list,
  list_view,
  fixed_list,
  structure,
  sparse_union,
  dense_union,
};

// What packing needs to know of a field and of the fields within it.
struct Shape {
  // Throws InputError, naming the column, for a type that rows cannot hold.
  static Shape of(const std::shared_ptr<arrow::Field>& column);

  [[nodiscard]] bool is_string() const { return layout == Layout::string || layout == Layout::string_view; }
  [[nodiscard]] bool is_union() const { return layout == Layout::sparse_union || layout == Layout::dense_union; }

  std::shared_ptr<arrow::Field> field;
  Layout layout = Layout::nothing;
  std::size_t width = 0;  // the bytes of a fixed value or of an offset, or the items of a fixed list
  std::vector<Shape> children;
};

}  // namespace fanfold::table::rows
