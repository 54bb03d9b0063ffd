#pragma once

#include <cstdint>
#include <cstring>

#include "shuffle/device/batch.h"
#include "shuffle/device/kernels/words.h"

// One row's value in a column that upload() has aligned.
namespace fanfold::shuffle::device::kernels {

using Kind = Column::Kind;

// An array in device memory, which a kernel can take by value.
template <class Item>
struct List {
  [[nodiscard]] FANFOLD_PORTABLE const Item* begin() const { return items; }
  [[nodiscard]] FANFOLD_PORTABLE const Item* end() const { return items + size; }

  const Item* items = nullptr;
  std::uint64_t size = 0;
};

FANFOLD_PORTABLE inline bool has_offsets(const Column& column) {
  return column.kind == Kind::strings || column.kind == Kind::packed;
}

FANFOLD_PORTABLE inline bool bit_at(const char* bits, std::uint64_t bit) {
  return ((load(bits + (bit / 8), 1) >> (bit % 8)) & 1U) != 0;
}

// Goes by the bitmap alone, which a column of nothing does not have.
FANFOLD_PORTABLE inline bool is_marked_null(const Column& column, std::uint64_t row) {
  return column.validity != nullptr && !bit_at(column.validity, column.first_bit + row);
}

FANFOLD_PORTABLE inline bool is_null(const Column& column, std::uint64_t row) {
  return column.kind == Kind::nothing || is_marked_null(column, row);
}

// Where the row's bytes start among the values.
FANFOLD_PORTABLE inline std::uint64_t start_at(const Column& column, std::uint64_t row) {
  if (!has_offsets(column)) return row * column.width;
  return load(column.offsets + (row * column.width), column.width) - column.first_byte;
}

// None for a null, whatever lies under it. Not for booleans.
FANFOLD_PORTABLE inline Bytes bytes_at(const Column& column, std::uint64_t row) {
  if (is_null(column, row)) return {nullptr, 0};
  const std::uint64_t start = start_at(column, row);
  return {column.values + start, start_at(column, row + 1) - start};
}

// Of a boolean, or an integer of up to 8 bytes. An unsigned one from 2^63 on comes out negative.
FANFOLD_PORTABLE inline std::int64_t integer_at(const Column& column, std::uint64_t row) {
  if (column.kind == Kind::boolean) return bit_at(column.values, column.first_bit + row) ? 1 : 0;
  const std::uint64_t bits = load(column.values + (row * column.width), column.width);
  const unsigned spare = column.kind == Kind::signed_integer ? 64 - (8 * column.width) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

// Of an integer of 16 or 32 bytes, whose word 0 is the least significant.
FANFOLD_PORTABLE inline std::uint64_t wide_word_at(const Column& column, std::uint64_t row, std::uint64_t word) {
  return load(column.values + (row * column.width) + (word * 8), 8);
}

FANFOLD_PORTABLE inline double real_of_half(std::uint64_t half) {
  const std::uint64_t exponent = (half >> 10U) & 31U;
  const std::uint64_t fraction = half & 1023U;
  const std::uint64_t bits = ((exponent == 31 ? 2047 : exponent + 1008) << 52U) | (fraction << 42U);
  double size = static_cast<double>(fraction) * 0x1p-24;
  if (exponent != 0) std::memcpy(&size, &bits, sizeof size);
  return (half >> 15U) != 0 ? -size : size;
}

FANFOLD_PORTABLE inline double real_at(const Column& column, std::uint64_t row) {
  const char* const at = column.values + (row * column.width);
  if (column.width == 8) return load_as<double>(at);
  return column.width == 4 ? load_as<float>(at) : real_of_half(load(at, 2));
}

}  // namespace fanfold::shuffle::device::kernels
