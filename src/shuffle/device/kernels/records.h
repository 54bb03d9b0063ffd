#pragma once

#include <cstdint>

#include "shuffle/device/kernels/keys.h"
#include "shuffle/record.h"

// Makes and reads the records of shuffle/record.h, with the payload that table/rows/slot.h describes.
namespace fanfold::shuffle::device::kernels {

inline constexpr unsigned kSizeBytes = sizeof(RecordLayout::Size);
inline constexpr std::uint64_t kLongestField = 0xffffffffU;

FANFOLD_PORTABLE inline bool is_variable(std::size_t width) { return width == table::kVariableWidth; }

FANFOLD_PORTABLE inline Bytes field_at(const char* start, std::size_t width) {
  if (!is_variable(width)) return {start, width};
  return {start + kSizeBytes, word_at({start, kSizeBytes}, 0)};
}

FANFOLD_PORTABLE inline Bytes field_after(Bytes field, std::size_t width) {
  return field_at(field.data + field.size, width);
}

FANFOLD_PORTABLE inline Bytes sort_key_of(Record record, const SortKey& by) {
  const Bytes key = field_at(record + by.layout.head_bytes, by.layout.key_width);
  return by.field == SortKey::Field::key ? key : field_after(key, by.layout.order_width);
}

FANFOLD_PORTABLE inline Bytes whole_record(Record record, const RecordLayout& layout) {
  const Bytes key = field_at(record + layout.head_bytes, layout.key_width);
  const Bytes tail = field_after(field_after(key, layout.order_width), layout.tail_width);
  return {record, static_cast<std::uint64_t>(tail.data - record) + tail.size};
}

// Where each record starts when they lie one after another, and then where the last ends.
struct Starts {
  [[nodiscard]] FANFOLD_PORTABLE std::uint64_t operator[](std::uint64_t position) const {
    return listed != nullptr ? listed[position] : position * width;
  }

  std::uint64_t width = 0;
  const std::uint64_t* listed = nullptr;  // unless all have that width
};

FANFOLD_PORTABLE inline bool is_in_tail(const Column& column) {
  return has_offsets(column) || column.width > kWidestInHead;
}

struct Packer {
  [[nodiscard]] FANFOLD_PORTABLE std::uint64_t tail_bytes(std::uint64_t row) const {
    std::uint64_t bytes = 0;
    for (const Column& column : in_tail) {
      std::uint64_t size = bytes_at(column, row).size;
      bytes += size;
      if (column.kind != Kind::strings) continue;
      for (++bytes; size >= 0x80; size >>= 7U) ++bytes;
    }
    return bytes;
  }

  // 0 if a field is too long for its size to be written.
  [[nodiscard]] FANFOLD_PORTABLE std::uint64_t record_bytes(std::uint64_t row) const {
    const std::uint64_t key_size = is_variable(layout.key_width) ? key[row].size : 0;
    const std::uint64_t order_size = is_variable(layout.order_width) ? order[row].size : 0;
    const std::uint64_t tail_size = tail_bytes(row);
    return (key_size | order_size | tail_size) > kLongestField ? 0 : least_bytes + key_size + order_size + tail_size;
  }

  FANFOLD_PORTABLE void put_head(WordWriter& out, std::uint64_t row) const {
    for (std::uint64_t first = 0; has_null_bits && first < payload.size; first += 8) {
      std::uint64_t bits = 0;
      for (unsigned bit = 0; bit < 8 && first + bit < payload.size; ++bit) {
        if (is_marked_null(payload.items[first + bit], row)) bits |= 1U << bit;
      }
      out.put(bits, 1);
    }
    for (const Column& listed : payload) {
      const Column column = listed;
      if (is_in_tail(column)) continue;
      if (column.kind == Kind::boolean) {
        out.put(is_null(column, row) ? 0 : integer_at(column, row), 1);
      } else if (is_null(column, row)) {
        out.put_zeros(column.width);
      } else {
        out.put({column.values + (row * column.width), column.width});
      }
    }
  }

  FANFOLD_PORTABLE static void put_key(WordWriter& out, Bytes bytes, std::size_t width) {
    if (is_variable(width)) out.put(bytes.size, kSizeBytes);
    out.put(bytes);
  }

  FANFOLD_PORTABLE void put_tail(WordWriter& out, std::uint64_t row) const {
    out.put(tail_bytes(row), kSizeBytes);
    for (const Column& column : in_tail) {
      const Bytes bytes = bytes_at(column, row);
      if (column.kind == Kind::strings) {
        std::uint64_t size = bytes.size;
        for (; size >= 0x80; size >>= 7U) out.put((size & 0x7fU) | 0x80U, 1);
        out.put(size, 1);
      }
      out.put(bytes);
    }
  }

  FANFOLD_PORTABLE void pack(std::uint64_t row, char* record) const {
    WordWriter out(record);
    put_head(out, row);
    if (layout.key_width != 0) put_key(out, key[row], layout.key_width);
    if (layout.order_width != 0) put_key(out, order[row], layout.order_width);
    if (layout.tail_width != 0) put_tail(out, row);
    out.finish();
  }

  RecordLayout layout;
  std::uint64_t least_bytes;
  Keys key;
  Keys order;
  List<Column> payload;
  List<Column> in_tail;  // those of the payload that are
  bool has_null_bits;
};

}  // namespace fanfold::shuffle::device::kernels
