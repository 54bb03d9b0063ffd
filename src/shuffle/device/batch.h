#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "shuffle/device/runtime.h"

// Rows by column, as the device reads them: Arrow's buffers, without Arrow.
namespace fanfold::shuffle::device {

// A payload's wider values go in the tail.
inline constexpr std::uint32_t kWidestInHead = 64;

struct Column {
  enum class Kind : std::uint8_t {
    nothing,
    boolean,
    signed_integer,  // also dates, times and decimals
    unsigned_integer,
    real,
    bytes,    // of fixed width
    strings,  // behind offsets
    packed,   // likewise, and already in the form that a tail holds
  };
  // What Spark and Iceberg must be told about a signed integer.
  enum class Meaning : std::uint8_t {
    itself,
    short_decimal,  // of at most spark::kLongDigits
    long_decimal,
    seconds,
    milliseconds,
    nanoseconds,
    date_in_milliseconds,
  };

  Kind kind = Kind::nothing;
  Meaning meaning = Meaning::itself;
  std::uint32_t width = 0;  // the bytes of a value, or of an offset
  const char* values = nullptr;
  const char* offsets = nullptr;   // one more than there are rows
  const char* validity = nullptr;  // null if every row has a value
  std::uint64_t first_bit = 0;     // that of row 0, in the validity and in a boolean's values
  std::uint64_t first_byte = 0;    // the offset at which `values` starts
  std::uint64_t value_bytes = 0;   // upload() sets it
};

struct KeyPart {
  bool operator==(const KeyPart&) const = default;

  std::uint32_t column = 0;
  bool descending = false;
};

// `given` means that the host has chosen: the one key is a column of uint32 partitions.
enum class Hash : std::uint8_t { fanfold, spark, iceberg, given };

// Some rows, and what becomes of them. A record's fields are those that the shuffle's RecordLayout has.
struct Batch {
  std::size_t rows = 0;
  std::vector<Column> columns;

  Hash hash = Hash::fanfold;
  std::uint32_t modulus = 1;  // the partitions, less Iceberg's for nulls
  std::vector<KeyPart> hashed;
  // Called if a key is too large for Spark or Iceberg, to throw the error that names it.
  std::function<void()> refuse_keys;

  std::vector<KeyPart> key;
  std::vector<KeyPart> order;
  std::vector<std::uint32_t> payload;  // packed as table/rows/slot.h describes
  bool has_null_bits = true;           // at the start of the head
};

// Queues one copy, through pinned memory, of `rows` rows from `first` on. The batch's buffers are not needed after it.
[[nodiscard]] Batch upload(const Batch& on_host, std::size_t first, std::size_t rows, Scratch& scratch);

}  // namespace fanfold::shuffle::device
