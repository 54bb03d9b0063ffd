#include "table/keys/alignment.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include <cmath>
#include <string>
#include <utility>

#include "table/array_access.h"
#include "table/cell_text.h"
#include "table/csv/number_cells.h"
#include "table/numbers.h"
#include "table/status.h"
#include "table/time_units.h"

namespace fanfold::table {
namespace {

constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

// 0 for a type that holds no dates or timestamps.
std::int64_t nanoseconds_per_tick(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DATE32) return kSecondsPerDay * kNanosecondsPerSecond;
  if (type.id() == arrow::Type::DATE64) return kNanosecondsPerSecond / 1000;
  const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(&type);
  return timestamp != nullptr ? kNanosecondsPerSecond / ticks_per_second(timestamp->unit()) : 0;
}

bool has_zone(const arrow::DataType& type) {
  const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(&type);
  return timestamp != nullptr && !timestamp->timezone().empty();
}

bool holds_bytes(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id());
}

// `equal_at` gives an optional for each row that is not null.
template <class Builder, class EqualAt>
std::shared_ptr<arrow::Array> converted(const arrow::Array& column, std::span<char> has_no_equal,
                                        const EqualAt& equal_at) {
  Builder builder;
  for (std::int64_t row = 0; row < column.length(); ++row) {
    const auto equal = column.IsNull(row) ? std::nullopt : equal_at(row);
    if (!equal && !column.IsNull(row)) has_no_equal[row] = 1;
    check(equal ? builder.Append(*equal) : builder.AppendNull());
  }
  return checked(builder.Finish());
}

std::optional<std::int64_t> rescaled(const arrow::ArrayData& column, std::int64_t row, std::int64_t tick) {
  const __int128 ticks =
      column.type->id() == arrow::Type::DATE32 ? Values<std::int32_t>(column)(row) : Values<std::int64_t>(column)(row);
  const __int128 nanoseconds = ticks * nanoseconds_per_tick(*column.type);
  const auto whole = static_cast<std::int64_t>(nanoseconds / tick);
  return __int128{whole} * tick == nanoseconds ? std::optional(whole) : std::nullopt;
}

}  // namespace

std::optional<KeyAlignment> KeyAlignment::between(const std::shared_ptr<arrow::DataType>& from,
                                                  const std::shared_ptr<arrow::DataType>& to) {
  const auto are = [&](auto is_source, auto is_target) { return is_source(*from) && is_target(*to); };
  const auto integer = [](const arrow::DataType& type) { return arrow::is_integer(type.id()); };
  const auto real = [](const arrow::DataType& type) { return arrow::is_floating(type.id()); };
  if (from->Equals(*to) || are(integer, integer) || are(real, real) || are(holds_bytes, holds_bytes)) {
    return KeyAlignment(Way::as_it_is, from);
  }
  if (from->id() == arrow::Type::NA || to->id() == arrow::Type::NA) return KeyAlignment(Way::to_nulls, to);
  if (are(nanoseconds_per_tick, nanoseconds_per_tick) && has_zone(*from) == has_zone(*to)) {
    return KeyAlignment(Way::rescale, arrow::int64(), nanoseconds_per_tick(*to));
  }
  // Whether digits in a CSV file are numbers or text depends on the other cells of their column.
  if (are(integer, is_text)) return KeyAlignment(Way::print, arrow::utf8());
  if (are(is_text, integer)) return KeyAlignment(Way::parse, arrow::int64());
  if (are(real, integer)) return KeyAlignment(Way::real_to_integer, arrow::int64());
  if (are(integer, real)) return KeyAlignment(Way::integer_to_real, arrow::float64());
  return std::nullopt;
}

std::shared_ptr<arrow::Array> KeyAlignment::align(const std::shared_ptr<arrow::Array>& column,
                                                  std::span<char> has_no_equal) const {
  if (way_ == Way::as_it_is) return column;
  LargeVector<double> scratch;
  const bool is_numeric = way_ == Way::real_to_integer || way_ == Way::integer_to_real;
  const double* const numbers = is_numeric ? as_doubles(*column, scratch) : nullptr;
  const auto text_at = [print = cell_printer(*column)](std::int64_t row) {
    std::optional<std::string> cell(std::in_place);
    print(row, *cell);
    return cell;
  };
  switch (way_) {
    case Way::rescale:
      return converted<arrow::Int64Builder>(*column, has_no_equal,
                                            [&](auto row) { return rescaled(*column->data(), row, nanoseconds_); });
    case Way::real_to_integer:
      return converted<arrow::Int64Builder>(*column, has_no_equal, [&](auto row) {
        const bool is_whole = std::abs(numbers[row]) < 0x1p63 && numbers[row] == std::floor(numbers[row]);
        return is_whole ? std::optional(static_cast<std::int64_t>(numbers[row])) : std::nullopt;
      });
    case Way::integer_to_real:
      return converted<arrow::DoubleBuilder>(*column, has_no_equal, [&](auto row) {
        return std::abs(numbers[row]) < 0x1p53 ? std::optional(numbers[row]) : std::nullopt;
      });
    case Way::print: return converted<arrow::StringBuilder>(*column, has_no_equal, text_at);
    case Way::parse:
      return converted<arrow::Int64Builder>(*column, has_no_equal, [&](auto row) {
        const std::string cell = *text_at(row);
        const std::optional<std::int64_t> number = csv::parse_integer(cell);
        return number && std::to_string(*number) == cell ? number : std::nullopt;
      });
    default:
      for (std::int64_t row = 0; row < column->length(); ++row) {
        if (!column->IsNull(row)) has_no_equal[row] = 1;
      }
      return checked(arrow::MakeArrayOfNull(type_, column->length()));
  }
}

}  // namespace fanfold::table
