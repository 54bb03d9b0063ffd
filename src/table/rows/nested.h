#pragma once

#include <arrow/buffer_builder.h>
#include <arrow/type.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "table/rows/shape.h"

// Packs values of any type, one row at a time.
//
// A *run* is some consecutive values of an array. It is written as stretches of present and of null values in turn,
// each led by its varint length, so that a list of numbers without nulls is a single copy. Present values are:
//   bit, fixed   a byte each; their own bytes
//   string       for each, a varint length and the bytes
//   list         for each, a varint length and the run of its items
//   structure    a run of each member
//   union        for each, the type code and a run of one value
namespace fanfold::table::rows {

// These two take a row that is not null.
[[nodiscard]] std::size_t nested_size(const Shape& shape, const arrow::ArrayData& array, std::int64_t row);
[[nodiscard]] char* put_nested(char* out, const Shape& shape, const arrow::ArrayData& array, std::int64_t row);

// Builds an array from packed values, which must stay in place until finish().
class NestedUnpacker {
 public:
  explicit NestedUnpacker(const Shape& shape);

  // Moves `in` past what it read.
  void add_present(const char*& in, std::int64_t count);
  void add_nulls(std::int64_t count) { add_empty(count, false); }
  [[nodiscard]] std::shared_ptr<arrow::ArrayData> finish();

 private:
  void add_run(const char*& in, std::int64_t count);
  void add_empty(std::int64_t count, bool present);
  // Fills places that Arrow needs and nothing refers to, such as the members of a null struct.
  void add_fillers(std::int64_t count) { add_empty(count, !shape_->field->nullable()); }
  void add_list(std::int64_t items);
  // Returns the child that the value must then be added to.
  NestedUnpacker& add_choice(std::int8_t code);
  [[nodiscard]] std::int64_t length() const { return validity_.length(); }

  const Shape* shape_;
  std::vector<NestedUnpacker> children_;
  arrow::TypedBufferBuilder<bool> validity_;
  arrow::TypedBufferBuilder<bool> bits_;
  arrow::BufferBuilder values_;  // fixed values, a list view's sizes, or a union's type codes
  arrow::BufferBuilder offsets_;
  std::vector<const char*> strings_;
};

}  // namespace fanfold::table::rows
