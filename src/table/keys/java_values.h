#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "table/array_access.h"
#include "table/keys/murmur3.h"
#include "table/time_units.h"

// Reads Arrow's values as Spark and Iceberg hold them.
namespace fanfold::table {

inline constexpr int kMostDecimalDigits = 38;

// The name of a type that both systems have and spell alike.
inline std::optional<std::string> common_type_name(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::DATE32 || id == arrow::Type::DATE64) return "date";
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) return "string";
  if (arrow::is_binary(id) || id == arrow::Type::BINARY_VIEW) return "binary";
  if (!arrow::is_decimal(id)) return std::nullopt;
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  if (decimal.precision() > kMostDecimalDigits) return std::nullopt;
  return text("decimal({},{})", decimal.precision(), decimal.scale());
}

// A decimal without its point: the low 128 bits of the two's complement.
struct Unscaled {
  [[nodiscard]] murmur3::BigInteger bytes() const { return {low, high}; }

  std::uint64_t low;
  std::uint64_t high;
  int precision;
};

inline std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

template <class Narrow>
Narrow narrow_key(auto value, std::string_view column, std::string_view what) {
  Narrow narrow = 0;
  if (__builtin_add_overflow(value, 0, &narrow)) {
    fail<InputError>("column `{}` holds {}, which is too large to hash as {}", column, value, what);
  }
  return narrow;
}

inline std::int64_t in_microseconds(std::int64_t count, arrow::TimeUnit::type unit, std::string_view column) {
  if (unit == arrow::TimeUnit::MICRO) return count;
  if (unit == arrow::TimeUnit::NANO) return divide_down(count, 1000);
  std::int64_t microseconds = 0;
  if (__builtin_mul_overflow(count, 1'000'000 / ticks_per_second(unit), &microseconds)) {
    fail<InputError>("column `{}` holds a time of {} {}, which is too large to hash as microseconds", column, count,
                     unit == arrow::TimeUnit::SECOND ? "seconds" : "milliseconds");
  }
  return microseconds;
}

// Calls `visit` with a function from a row that is not null to its value: an int32_t, int64_t, uint64_t, float, double,
// Unscaled or string_view. Dates are days and times are microseconds. `array` is of a flat type that one system has.
template <class Visit>
void with_java_values(const arrow::ArrayData& array, std::string_view column, const Visit& visit) {
  const arrow::DataType& type = storage_type(*array.type);
  const auto as_int = [&](auto values) { visit([=](std::int64_t row) -> std::int32_t { return values(row); }); };
  const auto as_time = [&](auto values, arrow::TimeUnit::type unit) {
    visit([=](std::int64_t row) { return in_microseconds(values(row), unit, column); });
  };
  const auto as_decimal = [&](auto values) {
    visit([=, precision = static_cast<const arrow::DecimalType&>(type).precision()](std::int64_t row) {
      const auto value = values(row);
      if constexpr (std::is_integral_v<decltype(value)>) {
        return Unscaled{static_cast<std::uint64_t>(value), value < 0 ? ~std::uint64_t{0} : 0, precision};
      } else {
        return Unscaled{value[0], value[1], precision};
      }
    });
  };
  using Ints = Values<std::int32_t>;
  using Longs = Values<std::int64_t>;
  using enum arrow::Type::type;
  switch (type.id()) {
    case BOOL: return as_int(Bits(array, 1));
    case INT8: return as_int(Values<std::int8_t>(array));
    case UINT8: return as_int(Values<std::uint8_t>(array));
    case INT16: return as_int(Values<std::int16_t>(array));
    case UINT16: return as_int(Values<std::uint16_t>(array));
    case INT32:
    case DATE32:
    case INTERVAL_MONTHS: return visit(Ints(array));
    case UINT32:
      return visit([values = Values<std::uint32_t>(array)](std::int64_t row) -> std::int64_t { return values(row); });
    case INT64: return visit(Longs(array));
    case UINT64: return visit(Values<std::uint64_t>(array));
    case FLOAT: return visit(Values<float>(array));
    case DOUBLE: return visit(Values<double>(array));
    case DATE64:
      return visit([column, values = Longs(array)](std::int64_t row) {
        return narrow_key<std::int32_t>(divide_down(values(row), kSecondsPerDay * 1000), column, "a count of days");
      });
    case TIME32: return as_time(Ints(array), static_cast<const arrow::TimeType&>(type).unit());
    case TIME64: return as_time(Longs(array), static_cast<const arrow::TimeType&>(type).unit());
    case TIMESTAMP: return as_time(Longs(array), static_cast<const arrow::TimestampType&>(type).unit());
    case DURATION: return as_time(Longs(array), static_cast<const arrow::DurationType&>(type).unit());
    case DECIMAL32: return as_decimal(Ints(array));
    case DECIMAL64: return as_decimal(Longs(array));
    case DECIMAL128: return as_decimal(Values<std::array<std::uint64_t, 2>>(array));
    case DECIMAL256: return as_decimal(Values<std::array<std::uint64_t, 4>>(array));
    default: return with_strings(array, visit);
  }
}

}  // namespace fanfold::table
