#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "table/keys/encoded_keys.h"

namespace fanfold::shuffle {

// A row as the shuffle holds it. It has no alignment and holds no pointers, so records can be copied as bytes.
using Record = const char*;

// A record is its head, key, order key and tail. Head and tail are the payload, which the shuffle never looks into.
// A field of variable width has its size before it, and one of width 0 is absent.
struct RecordLayout {
  using Size = std::uint32_t;

  [[nodiscard]] std::string_view key(Record record) const { return field(record + head_bytes, key_width); }
  [[nodiscard]] std::string_view order(Record record) const { return field(key(record).end(), order_width); }
  [[nodiscard]] std::string_view tail(Record record) const { return field(order(record).end(), tail_width); }
  [[nodiscard]] Record next(Record record) const { return tail(record).end(); }

  // Like next(), but null if the record does not end by `end`.
  [[nodiscard]] Record next_within(Record record, const char* end) const {
    std::size_t size = head_bytes;
    const auto room = static_cast<std::size_t>(end - record);
    for (const std::size_t width : {key_width, order_width, tail_width}) {
      if (size + prefix_bytes(width) > room) return nullptr;
      size += prefix_bytes(width) + field(record + size, width).size();
    }
    return size <= room ? record + size : nullptr;
  }

  [[nodiscard]] bool has_fixed_width() const {
    return prefix_bytes(key_width) + prefix_bytes(order_width) + prefix_bytes(tail_width) == 0;
  }
  // Of a record whose fields of variable width are empty.
  [[nodiscard]] std::size_t least_bytes() const {
    const auto least = [](std::size_t width) { return width == table::kVariableWidth ? sizeof(Size) : width; };
    return head_bytes + least(key_width) + least(order_width) + least(tail_width);
  }

  static std::size_t prefix_bytes(std::size_t width) { return width == table::kVariableWidth ? sizeof(Size) : 0; }
  static std::string_view field(const char* start, std::size_t width) {
    if (width != table::kVariableWidth) return {start, width};
    Size size = 0;
    std::memcpy(&size, start, sizeof size);
    return {start + sizeof size, size};
  }

  std::size_t head_bytes = 0;
  std::size_t key_width = 0;
  std::size_t order_width = 0;
  std::size_t tail_width = 0;
};

// Which field of a record decides its place in a sort.
struct SortKey {
  enum class Field : bool { key, order };

  [[nodiscard]] std::string_view of(Record record) const {
    return field == Field::key ? layout.key(record) : layout.order(record);
  }
  [[nodiscard]] std::size_t width() const { return field == Field::key ? layout.key_width : layout.order_width; }

  RecordLayout layout;
  Field field;
};

// Records that lie one after another.
struct Run {
  Record first;
  std::size_t rows;
};

// An amount of records.
struct Volume {
  Volume& operator+=(Volume other) {
    bytes += other.bytes;
    rows += other.rows;
    return *this;
  }
  Volume operator-(Volume other) const { return {bytes - other.bytes, rows - other.rows}; }
  bool operator==(const Volume&) const = default;

  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;
};

}  // namespace fanfold::shuffle
