#pragma once

#include <cstdint>

#include "shuffle/device/kernels/cells.h"
#include "table/keys/encoding.h"

// Encodes keys as table/keys/encoding.h describes, a thread to a row.
namespace fanfold::shuffle::device::kernels {

struct Part {
  Column column;
  bool descending;
};

// A batch's encoded keys. Each has the room that it could need, so that none waits for the size of another.
struct Keys {
  [[nodiscard]] FANFOLD_PORTABLE Bytes operator[](std::uint64_t row) const {
    return spans != nullptr ? spans[row] : Bytes{bytes + (row * least_bytes), least_bytes};
  }

  char* bytes = nullptr;
  std::uint64_t least_bytes = 0;  // of a key whose strings are empty
  Bytes* spans = nullptr;         // by row, at variable width
};

FANFOLD_PORTABLE inline bool is_escaped(const Column& column) {
  return column.kind == Kind::strings || column.kind == Kind::bytes;
}

FANFOLD_PORTABLE inline unsigned words_in_key(const Column& column) { return column.width > 8 ? column.width / 8 : 1; }

FANFOLD_PORTABLE inline std::uint64_t least_bytes_in_key(const Column& column) {
  return 1 + (is_escaped(column) ? table::encoding::escaped_size_bound(0) : std::uint64_t{8} * words_in_key(column));
}

// The room that strings of this many bytes in all could need, beyond that of empty ones.
FANFOLD_PORTABLE inline std::uint64_t room_for_strings(std::uint64_t bytes) {
  return table::encoding::escaped_size_bound(bytes) - table::encoding::escaped_size_bound(0);
}

FANFOLD_PORTABLE inline char* put_part(char* marker, const Column& column, std::uint64_t row) {
  using namespace table::encoding;
  const bool null = is_null(column, row);
  *marker = null ? char{kNull} : char{kPresent};
  char* out = marker + 1;
  if (is_escaped(column)) {
    const Bytes bytes = bytes_at(column, row);
    return put_bytes(out, bytes.data, bytes.size);
  }
  if (null || column.width > 8) {
    for (unsigned word = words_in_key(column); word-- > 0;) {
      const std::uint64_t sign = out == marker + 1 ? std::uint64_t{kSignBit} : 0;
      out = put_word(out, null ? 0 : wide_word_at(column, row, word) ^ sign);
    }
    return out;
  }
  if (column.kind == Kind::real) return put_word(out, word_of_real(real_at(column, row)));
  const std::int64_t value = integer_at(column, row);
  if (column.kind == Kind::unsigned_integer && value < 0) *marker = kAboveSigned;
  return put_word(out, word_of_signed(value));
}

struct EncodeKey {
  FANFOLD_PORTABLE void operator()(std::uint64_t row) const {
    char* key = keys.bytes + (row * keys.least_bytes);
    for (const Part& part : parts) {
      if (is_escaped(part.column)) key += room_for_strings(start_at(part.column, row));
    }
    char* out = key;
    for (const Part& part : parts) {
      const Column column = part.column;
      char* const end = put_part(out, column, row);
      if (part.descending) table::encoding::reverse_order(out, end);
      out = end;
    }
    if (keys.spans != nullptr) keys.spans[row] = {key, static_cast<std::uint64_t>(out - key)};
  }

  List<Part> parts;
  Keys keys;
};

}  // namespace fanfold::shuffle::device::kernels
