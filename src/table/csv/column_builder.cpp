#include "table/csv/column_builder.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>

#include "table/csv/cells.h"
#include "table/csv/date_cells.h"
#include "table/csv/number_cells.h"
#include "table/status.h"
#include "table/time_units.h"

namespace fanfold::table::csv {
namespace {

std::shared_ptr<arrow::Array> build_text(std::span<const Field> cells, const CsvOptions& options) {
  arrow::StringBuilder builder;
  std::int64_t bytes = 0;
  for (const Field& cell : cells) bytes += std::ssize(cell.raw);
  check(builder.Reserve(std::ssize(cells)));
  check<InputError>(builder.ReserveData(bytes), "a CSV field is too long");
  std::string scratch;
  for (const Field& cell : cells) {
    if (is_null_text(cell, options)) {
      builder.UnsafeAppendNull();
    } else {
      builder.UnsafeAppend(cell.unescaped(scratch));
    }
  }
  return checked(builder.Finish());
}

// The profile has vouched for every cell, so one that `parse` turns down is a null.
template <class Builder, class Parse>
std::shared_ptr<arrow::Array> build_values(std::span<const Field> cells, const std::shared_ptr<arrow::DataType>& type,
                                           const CsvOptions& options, const Parse& parse) {
  Builder builder(type, arrow::default_memory_pool());
  check(builder.Reserve(std::ssize(cells)));
  for (const Field& cell : cells) {
    // Only the user's own markers, such as -999, can look like values.
    const bool marked = options.nulls && std::ranges::find(*options.nulls, bare(cell)) != options.nulls->end();
    if (const auto value = marked ? std::nullopt : parse(bare(cell))) {
      builder.UnsafeAppend(*value);
    } else {
      builder.UnsafeAppendNull();
    }
  }
  return checked(builder.Finish());
}

std::optional<std::int32_t> parse_days(std::string_view cell, Spellings order) {
  const std::optional<WrittenDate> date = WrittenDate::parse(cell);
  return date ? date->days(order) : std::nullopt;
}

std::optional<std::int64_t> parse_ticks(std::string_view cell, Spellings order, std::int64_t per_second,
                                        const Document& document) {
  const std::optional<WrittenDate> date = WrittenDate::parse(cell);
  const std::optional<std::int32_t> days = date ? date->days(order) : std::nullopt;
  if (!days) return std::nullopt;
  const std::int64_t seconds = (*days * kSecondsPerDay) + date->seconds;
  const std::int64_t fraction = date->nanoseconds / (ticks_per_second(arrow::TimeUnit::NANO) / per_second);
  std::int64_t ticks = 0;
  if (__builtin_mul_overflow(seconds, per_second, &ticks) || __builtin_add_overflow(ticks, fraction, &ticks)) {
    fail<InputError>("{} holds `{}`, which is too far from 1970 for a column with nanoseconds",
                     document.place(cell.data() - document.content.data()), cell);
  }
  return ticks;
}

}  // namespace

std::shared_ptr<arrow::Array> build_column(std::span<const Field> cells, const std::shared_ptr<arrow::DataType>& type,
                                           Spellings spelling, const Document& document, const CsvOptions& options) {
  using enum arrow::Type::type;
  const char mark = spelling == kDecimalComma ? ',' : '.';
  switch (type->id()) {
    case NA: return checked(arrow::MakeArrayOfNull(type, std::ssize(cells)));
    case BOOL: return build_values<arrow::BooleanBuilder>(cells, type, options, parse_boolean);
    case INT64:
      return build_values<arrow::Int64Builder>(
          cells, type, options, [&](std::string_view cell) { return parse_grouped_integer(cell, mark); });
    case DATE32:
      return build_values<arrow::Date32Builder>(cells, type, options,
                                                [&](std::string_view cell) { return parse_days(cell, spelling); });
    case DOUBLE:
      return build_values<arrow::DoubleBuilder>(cells, type, options,
                                                [&](std::string_view cell) { return parse_grouped_real(cell, mark); });
    case TIMESTAMP: {
      const std::int64_t per_second = ticks_per_second(static_cast<const arrow::TimestampType&>(*type).unit());
      return build_values<arrow::TimestampBuilder>(cells, type, options, [&](std::string_view cell) {
        return parse_ticks(cell, spelling, per_second, document);
      });
    }
    default: return build_text(cells, options);
  }
}

}  // namespace fanfold::table::csv
