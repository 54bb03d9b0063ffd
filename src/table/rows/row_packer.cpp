#include <arrow/array/array_base.h>

#include <algorithm>
#include <cstring>

#include "table/array_access.h"
#include "table/rows/bytes.h"
#include "table/rows/nested.h"
#include "table/rows/row_codec.h"

namespace fanfold::table {
namespace {

using rows::Layout;
using rows::Slot;

// Calls `visit` with a function from row to bytes, in which a null is empty.
template <class Visit>
void with_strings_or_empty(const arrow::ArrayData& column, const Visit& visit) {
  const Presence present(column);
  with_strings(column, [&](const auto strings) {
    if (present.has_nulls()) {
      visit([=](std::int64_t row) { return present(row) ? strings(row) : std::string_view(); });
    } else {
      visit(strings);
    }
  });
}

void add_tail_sizes(const Slot& slot, const arrow::ArrayData& column, std::span<std::size_t> sizes) {
  if (slot.shape.is_string()) {
    with_strings_or_empty(column, [sizes](const auto strings) {
      for (std::size_t row = 0; row < sizes.size(); ++row) {
        const std::size_t size = strings(row).size();
        sizes[row] += rows::varint_size(size) + size;
      }
    });
    return;
  }
  const Presence present(column);
  for (std::size_t row = 0; row < sizes.size(); ++row) {
    if (present(row)) sizes[row] += rows::nested_size(slot.shape, column, row);
  }
}

void write_to_tails(const Slot& slot, const arrow::ArrayData& column, std::size_t first_row, std::span<char*> tails) {
  if (slot.shape.is_string()) {
    with_strings_or_empty(column, [&](const auto strings) {
      for (std::size_t row = first_row; char*& tail : tails) {
        const std::string_view string = strings(row++);
        tail = rows::put_bytes(rows::put_varint(tail, string.size()), string.data(), string.size());
      }
    });
    return;
  }
  const Presence present(column);
  for (std::size_t row = first_row; char*& tail : tails) {
    if (present(row)) tail = rows::put_nested(tail, slot.shape, column, row);
    ++row;
  }
}

void write_to_heads(const Slot& slot, const arrow::ArrayData& column, std::size_t first_row,
                    std::span<char* const> heads) {
  if (slot.shape.layout == Layout::bit) {
    const Bits values(column, 1);
    const std::size_t offset = slot.head_offset;
    for (std::size_t row = first_row; char* head : heads) head[offset] = values(row++) ? 1 : 0;
    return;
  }
  rows::with_width(slot.shape.width, [&](const auto width) {
    const char* in = fixed_values(column, width) + (first_row * width);
    const std::size_t offset = slot.head_offset;
#pragma GCC unroll 4
    for (char* head : heads) {
      std::memcpy(head + offset, in, width);
      in += width;
    }
  });
}

// Also wipes whatever Arrow had under each null, so that equal rows are equal bytes.
void mark_nulls(const Slot& slot, const Presence present, std::size_t first_row, std::span<char* const> heads) {
  rows::with_width(slot.head_width(), [&](const auto width) {
    const std::size_t offset = slot.head_offset;
    const std::size_t at = slot.null_byte();
    const char mask = slot.null_mask();
    for (std::size_t row = first_row; char* head : heads) {
      if (present(row++)) continue;
      head[at] = static_cast<char>(head[at] | mask);
      std::fill_n(head + offset, std::size_t{width}, 0);
    }
  });
}

}  // namespace

void RowPacker::begin(std::span<const std::shared_ptr<arrow::Array>> columns, std::size_t rows) {
  columns_.clear();
  for (const auto& column : columns) columns_.push_back(column->data().get());
  if (!codec_->has_tail()) return;
  tail_sizes_.assign(rows, 0);
  for (const Slot& slot : codec_->slots_) {
    if (slot.in_tail()) add_tail_sizes(slot, *columns_[slot.column], tail_sizes_);
  }
}

void RowPacker::write(std::size_t first_row, std::span<char* const> heads, std::span<char*> tails) const {
  const std::size_t null_bytes = rows::null_bytes(columns_.size());
  for (std::size_t at = 0; at < null_bytes; ++at) {
    for (char* head : heads) head[at] = 0;
  }
  for (const Slot& slot : codec_->slots_) {
    const arrow::ArrayData& column = *columns_[slot.column];
    if (slot.in_tail()) {
      write_to_tails(slot, column, first_row, tails);
    } else if (slot.head_width() > 0) {
      write_to_heads(slot, column, first_row, heads);
    }
    if (const Presence present(column); present.has_nulls()) mark_nulls(slot, present, first_row, heads);
  }
}

}  // namespace fanfold::table
