#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "table/keys/encoded_keys.h"

namespace fanfold::shuffle {

// A row as the shuffle holds it. It has no alignment and holds no pointers, so records can be copied as bytes.
using Record = const char*;

// A record is its payload words, then its key, then its order key. A key of variable width has its size before it.
struct RecordLayout {
  using Size = std::uint32_t;
  static constexpr std::size_t kWordBytes = 8;

  [[nodiscard]] std::string_view key(Record record) const { return field(record + (words * kWordBytes), key_width); }
  [[nodiscard]] std::string_view order(Record record) const { return field(key(record).end(), order_width); }
  [[nodiscard]] Record next(Record record) const { return order(record).end(); }

  [[nodiscard]] bool has_fixed_width() const {
    return key_width != table::kVariableWidth && order_width != table::kVariableWidth;
  }
  [[nodiscard]] std::size_t record_bytes(std::size_t key_bytes, std::size_t order_bytes) const {
    const auto size_bytes = [](std::size_t width) { return width == table::kVariableWidth ? sizeof(Size) : 0; };
    return (words * kWordBytes) + size_bytes(key_width) + key_bytes + size_bytes(order_width) + order_bytes;
  }

  static std::string_view field(const char* start, std::size_t width) {
    if (width != table::kVariableWidth) return {start, width};
    Size size = 0;
    std::memcpy(&size, start, sizeof size);
    return {start + sizeof size, size};
  }

  std::size_t words = 0;
  std::size_t key_width = 0;
  std::size_t order_width = 0;  // 0 leaves a group's rows in input order
};

// Records that lie one after another.
struct Run {
  Record first;
  std::size_t rows;
};

}  // namespace fanfold::shuffle
