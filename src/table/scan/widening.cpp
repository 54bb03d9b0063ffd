#include "table/scan/widening.h"

#include <arrow/array/array_dict.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/type.h>

#include <algorithm>

#include "table/cell_text.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using enum arrow::Type::type;

TypePointer wider_of(const TypePointer& left, const TypePointer& right) {
  return left->bit_width() >= right->bit_width() ? left : right;
}

TypePointer common_integer(const TypePointer& left, const TypePointer& right) {
  if (arrow::is_signed_integer(left->id()) == arrow::is_signed_integer(right->id())) return wider_of(left, right);
  const auto signed_bits = [](const TypePointer& type) {
    return type->bit_width() * (arrow::is_signed_integer(type->id()) ? 1 : 2);
  };
  const int bits = std::max(signed_bits(left), signed_bits(right));
  if (bits <= 16) return arrow::int16();
  return bits <= 32 ? arrow::int32() : arrow::int64();
}

// Each is a decimal or an integer.
TypePointer common_decimal(const TypePointer& left, const TypePointer& right) {
  constexpr int kIntegerDigits = 20;
  int whole_digits = 0;
  int scale = 0;
  for (const TypePointer& type : {left, right}) {
    const auto* decimal = dynamic_cast<const arrow::DecimalType*>(type.get());
    whole_digits =
        std::max(whole_digits, decimal != nullptr ? decimal->precision() - decimal->scale() : kIntegerDigits);
    scale = std::max(scale, decimal != nullptr ? decimal->scale() : 0);
  }
  const int precision = whole_digits + scale;
  if (precision <= arrow::Decimal128Type::kMaxPrecision) return arrow::decimal128(precision, scale);
  return precision <= arrow::Decimal256Type::kMaxPrecision ? arrow::decimal256(precision, scale) : nullptr;
}

TypePointer common_number(const TypePointer& left, const TypePointer& right, Reading reading) {
  const auto count = [&](bool (*is)(arrow::Type::type)) {
    return (is(left->id()) ? 1 : 0) + (is(right->id()) ? 1 : 0);
  };
  const int floats = count(arrow::is_floating);
  const int decimals = count(arrow::is_decimal);
  if (floats == 2) return wider_of(left, right);
  if (floats == 1) return decimals == 0 || reading == Reading::numeric ? arrow::float64() : nullptr;
  return decimals > 0 ? common_decimal(left, right) : common_integer(left, right);
}

// Each is a timestamp or a date, which counts as a midnight in no zone.
TypePointer common_instant(const TypePointer& left, const TypePointer& right) {
  const auto as_timestamp = [](const TypePointer& type) {
    return std::static_pointer_cast<arrow::TimestampType>(
        type->id() == TIMESTAMP ? type : arrow::timestamp(arrow::TimeUnit::SECOND));
  };
  if (left->id() != TIMESTAMP && right->id() != TIMESTAMP) return arrow::date64();
  const auto first = as_timestamp(left);
  const auto second = as_timestamp(right);
  if (first->timezone().empty() != second->timezone().empty()) return nullptr;
  return arrow::timestamp(std::max(first->unit(), second->unit()),
                          first->timezone() == second->timezone() ? first->timezone() : "UTC");
}

template <class Type>
TypePointer finer_of(const TypePointer& left, const TypePointer& right) {
  return static_cast<const Type&>(*left).unit() >= static_cast<const Type&>(*right).unit() ? left : right;
}

bool is_number(const arrow::DataType& type) { return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id()); }
bool is_instant(const arrow::DataType& type) { return type.id() == TIMESTAMP || arrow::is_date(type.id()); }
bool is_time_of_day(const arrow::DataType& type) { return arrow::is_time(type.id()); }
bool is_duration(const arrow::DataType& type) { return type.id() == DURATION; }
bool is_bytes(const arrow::DataType& type) {
  return arrow::is_binary(type.id()) || type.id() == BINARY_VIEW || type.id() == FIXED_SIZE_BINARY;
}

}  // namespace

TypePointer without_dictionary(const TypePointer& type) {
  if (type->id() != DICTIONARY) return type;
  // Arrow cannot pick values out of the view layouts.
  const TypePointer& values = static_cast<const arrow::DictionaryType&>(*type).value_type();
  if (values->id() == STRING_VIEW) return arrow::large_utf8();
  return values->id() == BINARY_VIEW ? arrow::large_binary() : values;
}

TypePointer common_type(const TypePointer& left, const TypePointer& right, Reading reading) {
  const auto both = [&](bool (*is)(const arrow::DataType&)) { return is(*left) && is(*right); };
  if (right->id() == NA || left->Equals(*right)) return left;
  if (left->id() == NA) return right;
  if (both(is_number)) return common_number(left, right, reading);
  if (both(is_instant)) return common_instant(left, right);
  if (both(is_time_of_day)) return finer_of<arrow::TimeType>(left, right);
  if (both(is_duration)) return finer_of<arrow::DurationType>(left, right);
  if (both(is_text)) return arrow::large_utf8();
  return both(is_bytes) ? arrow::large_binary() : nullptr;
}

std::shared_ptr<arrow::Array> widen(std::shared_ptr<arrow::Array> column, const TypePointer& type, Reading reading,
                                    std::string_view failure) {
  if (column->type()->Equals(*type)) return column;
  if (column->type_id() == NA) return checked(arrow::MakeArrayOfNull(type, column->length()));
  if (column->type_id() == DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
    column = std::make_shared<arrow::DictionaryArray>(arrow::dictionary(coded.indices()->type(), type), coded.indices(),
                                                      widen(coded.dictionary(), type, reading, failure));
    // Parquet's reader passes on a damaged file's indices unchecked.
    check<InputError>(column->ValidateFull(), failure);
  }
  auto options = arrow::compute::CastOptions::Safe();
  options.allow_float_truncate = reading == Reading::numeric;
  return checked<InputError>(arrow::compute::Cast(*column, type, options), failure);
}

}  // namespace fanfold::table
