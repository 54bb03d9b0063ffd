#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "table/rows/slot.h"

namespace fanfold::table {

// Converts between columns and rows of bytes, which can be moved, sorted and spilled without knowing their types. A row
// is a head of fixed width (null bits and fixed-width values) and a tail (strings and nested values), which need not be
// adjacent or aligned. Every byte of both is written and depends on the row's values alone. Any thread may use it.
class RowCodec {
 public:
  // Throws InputError, naming the column, for a type that rows cannot hold. `fields` may be empty.
  explicit RowCodec(arrow::FieldVector fields);

  [[nodiscard]] const arrow::FieldVector& fields() const { return fields_; }
  [[nodiscard]] std::size_t head_bytes() const { return head_bytes_; }
  [[nodiscard]] bool has_tail() const { return !tail_slots_.empty(); }

  // `tails` is empty unless has_tail(). Both have a pointer for each row. The columns own their memory. Throws JobError
  // if the rows hold more than 32-bit offsets can address, in a column that has those.
  [[nodiscard]] arrow::ArrayVector unpack(std::span<const char* const> heads, std::span<const char* const> tails) const;
  // Whether unpack() would stay within this row's tail, and use all of it.
  [[nodiscard]] bool is_whole(const char* head, std::string_view tail) const;

 private:
  friend class RowPacker;

  arrow::FieldVector fields_;
  std::vector<rows::Slot> slots_;
  std::vector<rows::Slot> tail_slots_;
  std::size_t head_bytes_;
};

// One thread's means of packing batch after batch.
class RowPacker {
 public:
  explicit RowPacker(const RowCodec& codec) : codec_(&codec) {}

  // `columns` have the codec's types, may be slices, and must live until the next call.
  void begin(std::span<const std::shared_ptr<arrow::Array>> columns, std::size_t rows);
  // Of each row of the batch. Empty unless the codec has a tail.
  [[nodiscard]] std::span<const std::size_t> tail_sizes() const { return tail_sizes_; }
  // Writes the rows from `first_row` on, a few hundred at a time, at scattered places. It may change `tails`.
  void write(std::size_t first_row, std::span<char* const> heads, std::span<char*> tails) const;

 private:
  const RowCodec* codec_;
  std::vector<const arrow::ArrayData*> columns_;
  std::vector<std::size_t> tail_sizes_;
};

}  // namespace fanfold::table
