#include "table/numbers.h"

#include <arrow/array/array_primitive.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include <cstring>
#include <limits>

#include "base/error.h"
#include "table/time_units.h"

namespace fanfold::table {
namespace {

template <class Stored, class Convert>
void convert(const arrow::Array& column, double* out, Convert to_double) {
  const char* values = column.data()->GetValues<char>(1, column.offset() * static_cast<std::int64_t>(sizeof(Stored)));
  for (std::int64_t row = 0, rows = column.length(); row < rows; ++row) {
    Stored value;
    std::memcpy(static_cast<void*>(&value), values + (row * sizeof value), sizeof value);
    out[row] = to_double(value);
  }
}

template <class Stored>
void convert_plain(const arrow::Array& column, double* out) {
  convert<Stored>(column, out, [](Stored value) { return static_cast<double>(value); });
}

// The whole units and the rest go apart, so that an instant is the same double in whatever unit a file holds it.
template <class Stored>
void convert_ticks(const arrow::Array& column, std::int64_t per_unit, double* out) {
  convert<Stored>(column, out, [per_unit](std::int64_t ticks) {
    const std::int64_t whole = ticks / per_unit;
    return static_cast<double>(whole) + (static_cast<double>(ticks % per_unit) / static_cast<double>(per_unit));
  });
}

template <class Type>
void convert_seconds(const arrow::Array& column, double* out) {
  convert_ticks<typename Type::c_type>(column, ticks_per_second(static_cast<const Type&>(*column.type()).unit()), out);
}

template <class Decimal>
void convert_decimal(const arrow::Array& column, double* out) {
  const int scale = static_cast<const arrow::DecimalType&>(*column.type()).scale();
  convert<Decimal>(column, out, [scale](const Decimal& value) { return value.ToDouble(scale); });
}

void convert_any(const arrow::Array& column, double* out) {
  using enum arrow::Type::type;
  switch (column.type_id()) {
    case NA: return;
    case BOOL:
      for (std::int64_t row = 0; row < column.length(); ++row) {
        out[row] = static_cast<const arrow::BooleanArray&>(column).Value(row) ? 1 : 0;
      }
      return;
    case INT8: return convert_plain<std::int8_t>(column, out);
    case INT16: return convert_plain<std::int16_t>(column, out);
    case INT32:
    case DATE32: return convert_plain<std::int32_t>(column, out);
    case INT64: return convert_plain<std::int64_t>(column, out);
    case UINT8: return convert_plain<std::uint8_t>(column, out);
    case UINT16: return convert_plain<std::uint16_t>(column, out);
    case UINT32: return convert_plain<std::uint32_t>(column, out);
    case UINT64: return convert_plain<std::uint64_t>(column, out);
    case HALF_FLOAT: return convert_plain<arrow::util::Float16>(column, out);
    case FLOAT: return convert_plain<float>(column, out);
    case DOUBLE: return convert_plain<double>(column, out);
    case DATE64: return convert_ticks<std::int64_t>(column, 1000 * kSecondsPerDay, out);
    case TIMESTAMP: return convert_seconds<arrow::TimestampType>(column, out);
    case TIME32: return convert_seconds<arrow::Time32Type>(column, out);
    case TIME64: return convert_seconds<arrow::Time64Type>(column, out);
    case DURATION: return convert_seconds<arrow::DurationType>(column, out);
    case DECIMAL32: return convert_decimal<arrow::Decimal32>(column, out);
    case DECIMAL64: return convert_decimal<arrow::Decimal64>(column, out);
    case DECIMAL128: return convert_decimal<arrow::Decimal128>(column, out);
    case DECIMAL256: return convert_decimal<arrow::Decimal256>(column, out);
    default: bug("a column that holds no numbers was bound to a matrix");
  }
}

}  // namespace

bool holds_numbers(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  return id == arrow::Type::NA || id == arrow::Type::BOOL || id == arrow::Type::DURATION || arrow::is_numeric(id) ||
         arrow::is_decimal(id) || arrow::is_temporal(id);
}

const double* as_doubles(const arrow::Array& column, LargeVector<double>& scratch) {
  const bool has_nulls = column.null_count() > 0;
  if (column.type_id() == arrow::Type::DOUBLE && !has_nulls) return column.data()->GetValues<double>(1);
  scratch.resize(column.length());
  convert_any(column, scratch.data());
  for (std::int64_t row = 0; has_nulls && row < column.length(); ++row) {
    if (column.IsNull(row)) scratch[row] = std::numeric_limits<double>::quiet_NaN();
  }
  return scratch.data();
}

}  // namespace fanfold::table
