#pragma once

#include <cstdint>

#include "shuffle/device/kernels/keys.h"
#include "table/keys/hash.h"
#include "table/keys/iceberg_hash.h"
#include "table/keys/spark_hash.h"

// Chooses a row's partition, as docs/hashing.md specifies.
namespace fanfold::shuffle::device::kernels {

using Meaning = Column::Meaning;

// In place of a partition, for a value that the other system could not hold.
inline constexpr std::uint32_t kRefused = 0xffffffffU;

struct JavaInteger {
  std::int64_t value;
  bool fits;
};

// Dates are days and times are microseconds.
FANFOLD_PORTABLE inline JavaInteger java_integer_at(const Column& column, std::uint64_t row) {
  constexpr std::int64_t kLargest = 0x7fffffffffffffff;
  const std::int64_t value = integer_at(column, row);
  const auto times = [value](std::int64_t factor) {
    const bool fits = value <= kLargest / factor && value >= -(kLargest / factor);
    return JavaInteger{fits ? value * factor : 0, fits};
  };
  const auto over = [value](std::int64_t divisor) { return (value / divisor) - (value % divisor < 0 ? 1 : 0); };
  switch (column.meaning) {
    case Meaning::seconds: return times(1'000'000);
    case Meaning::milliseconds: return times(1000);
    case Meaning::nanoseconds: return {over(1000), true};
    case Meaning::date_in_milliseconds: {
      const std::int64_t days = over(86'400'000);
      return {days, days == static_cast<std::int32_t>(days)};
    }
    default: return {value, column.kind != Kind::unsigned_integer || value >= 0};
  }
}

FANFOLD_PORTABLE inline table::murmur3::BigInteger big_integer_at(const Column& column, std::uint64_t row) {
  if (column.width > 8) return {wide_word_at(column, row, 0), wide_word_at(column, row, 1)};
  const std::int64_t value = integer_at(column, row);
  return {static_cast<std::uint64_t>(value), column.kind == Kind::signed_integer && value < 0 ? ~std::uint64_t{0} : 0};
}

FANFOLD_PORTABLE inline bool is_int_to_spark(const Column& column) {
  if (column.meaning != Meaning::itself) return column.meaning == Meaning::date_in_milliseconds;
  return column.width < 4 || (column.width == 4 && column.kind == Kind::signed_integer);
}

FANFOLD_PORTABLE inline std::uint32_t spark_partition(List<Part> parts, std::uint64_t row, std::uint32_t partitions) {
  using table::spark::hash;
  std::uint32_t state = table::spark::kSeed;
  for (const Part& part : parts) {
    const Column& column = part.column;
    if (is_null(column, row)) continue;
    if (is_escaped(column)) {
      const Bytes bytes = bytes_at(column, row);
      state = hash(state, bytes.data, bytes.size);
    } else if (column.kind == Kind::real) {
      const double real = real_at(column, row);
      state = column.width == 8 ? hash(state, real) : hash(state, static_cast<float>(real));
    } else if (column.meaning == Meaning::long_decimal ||
               (column.kind == Kind::unsigned_integer && column.width == 8)) {
      const table::murmur3::BigInteger number = big_integer_at(column, row);
      state = hash(state, number.data(), number.size());
    } else if (column.width > 8) {
      state = hash(state, static_cast<std::int64_t>(wide_word_at(column, row, 0)));
    } else {
      const JavaInteger number = java_integer_at(column, row);
      if (!number.fits) return kRefused;
      state =
          is_int_to_spark(column) ? hash(state, static_cast<std::int32_t>(number.value)) : hash(state, number.value);
    }
  }
  return table::spark::partition_of(state, partitions);
}

FANFOLD_PORTABLE inline std::uint32_t iceberg_bucket(const Column& column, std::uint64_t row, std::uint32_t buckets) {
  using table::iceberg::bucket_of;
  using table::iceberg::hash;
  if (is_null(column, row)) return buckets;
  if (is_escaped(column)) {
    const Bytes bytes = bytes_at(column, row);
    return bucket_of(hash(bytes.data, bytes.size), buckets);
  }
  if (column.meaning == Meaning::short_decimal || column.meaning == Meaning::long_decimal) {
    const table::murmur3::BigInteger number = big_integer_at(column, row);
    return bucket_of(hash(number.data(), number.size()), buckets);
  }
  const JavaInteger number = java_integer_at(column, row);
  if (!number.fits) return kRefused;
  return bucket_of(hash(number.value), buckets);
}

struct Placement {
  [[nodiscard]] FANFOLD_PORTABLE std::uint32_t operator()(std::uint64_t row) const {
    switch (hash) {
      case Hash::spark: return spark_partition(parts, row, modulus);
      case Hash::iceberg: return iceberg_bucket(parts.items->column, row, modulus);
      case Hash::given: return static_cast<std::uint32_t>(integer_at(parts.items->column, row));
      default: return table::partition_of(table::hash_key(keys[row].data, keys[row].size), modulus);
    }
  }

  Hash hash;
  std::uint32_t modulus;
  Keys keys;         // for fanfold's hash
  List<Part> parts;  // for the others
};

}  // namespace fanfold::shuffle::device::kernels
