#include "table/scan/common_type.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "table/cell_text.h"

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

bool is_struct(const arrow::DataType& type) { return type.id() == STRUCT; }
bool is_map(const arrow::DataType& type) { return type.id() == MAP; }
bool is_list(const arrow::DataType& type) { return arrow::is_list(type.id()) || arrow::is_list_view(type.id()); }

TypePointer storage_of(const TypePointer& type) {
  return type->id() == EXTENSION ? static_cast<const arrow::ExtensionType&>(*type).storage_type() : type;
}

// A nested type like `type`, but of other children. Lists that are views become ordinary ones.
TypePointer with_children(const TypePointer& type, const arrow::FieldVector& children) {
  switch (type->id()) {
    case STRUCT: return arrow::struct_(children);
    case LIST: return arrow::list(children[0]);
    case FIXED_SIZE_LIST:
      return arrow::fixed_size_list(children[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case MAP:
      return std::make_shared<arrow::MapType>(children[0], static_cast<const arrow::MapType&>(*type).keys_sorted());
    case SPARSE_UNION: return arrow::sparse_union(children, static_cast<const arrow::UnionType&>(*type).type_codes());
    case DENSE_UNION: return arrow::dense_union(children, static_cast<const arrow::UnionType&>(*type).type_codes());
    default: return arrow::large_list(children[0]);
  }
}

// `picked` values are those of a dictionary or of runs. Arrow cannot pick values out of the view layouts.
TypePointer decoded_type(const TypePointer& type, bool picked) {
  switch (type->id()) {
    case DICTIONARY: return decoded_type(static_cast<const arrow::DictionaryType&>(*type).value_type(), true);
    case RUN_END_ENCODED: return decoded_type(type->field(1)->type(), true);
    case STRING_VIEW: return picked ? arrow::large_utf8() : type;
    case BINARY_VIEW: return picked ? arrow::large_binary() : type;
    case EXTENSION: {
      const TypePointer storage = decoded_type(storage_of(type), picked);
      return storage == storage_of(type) ? type : storage;
    }
    default: break;
  }
  arrow::FieldVector children = type->fields();
  for (FieldPointer& child : children) {
    if (auto decoded = decoded_type(child->type(), picked); decoded != child->type()) child = child->WithType(decoded);
  }
  return children == type->fields() ? type : with_children(type, children);
}

FieldPointer common_of_two(const FieldPointer& left, const FieldPointer& right, Reading reading);

// Members are matched by name, and keep the order of the struct that has more.
TypePointer common_struct(const TypePointer& left, const TypePointer& right, Reading reading) {
  if (right->num_fields() > left->num_fields()) return common_struct(right, left, reading);
  const auto& first = static_cast<const arrow::StructType&>(*left);
  const auto& second = static_cast<const arrow::StructType&>(*right);
  arrow::FieldVector members;
  for (const FieldPointer& member : first.fields()) {
    const arrow::FieldVector others = second.GetAllFieldsByName(member->name());
    if (others.size() > 1 || first.GetFieldIndex(member->name()) < 0) return nullptr;
    members.push_back(others.empty() ? allowing_nulls(member) : common_of_two(member, others.front(), reading));
    if (!members.back()) return nullptr;
  }
  for (const FieldPointer& member : second.fields()) {
    if (first.GetFieldIndex(member->name()) < 0) members.push_back(allowing_nulls(member));
  }
  return arrow::struct_(members);
}

// Keys and values go by position, because writers name them as they like.
TypePointer common_map(const TypePointer& left, const TypePointer& right, Reading reading) {
  const auto& first = static_cast<const arrow::MapType&>(*left);
  const auto& second = static_cast<const arrow::MapType&>(*right);
  const FieldPointer key = common_of_two(first.key_field(), second.key_field(), reading);
  const FieldPointer item = common_of_two(first.item_field(), second.item_field(), reading);
  if (!key || !item) return nullptr;
  return std::make_shared<arrow::MapType>(key, item, first.keys_sorted() && second.keys_sorted());
}

TypePointer common_list(const TypePointer& left, const TypePointer& right, Reading reading) {
  const FieldPointer item = common_of_two(left->field(0), right->field(0), reading);
  if (!item) return nullptr;
  const TypePointer like_left = with_children(left, {item});
  return like_left->Equals(*with_children(right, {item})) ? like_left : arrow::large_list(item);
}

TypePointer common_type(const TypePointer& left, const TypePointer& right, Reading reading) {
  const auto both = [&](bool (*is)(const arrow::DataType&)) { return is(*left) && is(*right); };
  if (left->Equals(*right, /*check_metadata=*/true)) return left;
  if (left->id() == EXTENSION || right->id() == EXTENSION) {
    if (left->id() == right->id()) return nullptr;
    return common_type(storage_of(left), storage_of(right), reading);
  }
  if (both(is_number)) return common_number(left, right, reading);
  if (both(is_instant)) return common_instant(left, right);
  if (both(is_time_of_day)) return finer_of<arrow::TimeType>(left, right);
  if (both(is_duration)) return finer_of<arrow::DurationType>(left, right);
  if (both(is_text)) return arrow::large_utf8();
  if (both(is_bytes)) return arrow::large_binary();
  if (both(is_struct)) return common_struct(left, right, reading);
  if (both(is_map)) return common_map(left, right, reading);
  return both(is_list) && !is_map(*left) && !is_map(*right) ? common_list(left, right, reading) : nullptr;
}

FieldPointer common_of_two(const FieldPointer& left, const FieldPointer& right, Reading reading) {
  if (right->type()->id() == NA) return allowing_nulls(left);
  if (left->type()->id() == NA) return allowing_nulls(right);
  const TypePointer type = common_type(left->type(), right->type(), reading);
  if (!type) return nullptr;
  return arrow::field(left->name(), type, left->nullable() || right->nullable(),
                      common_metadata(left->metadata(), right->metadata()));
}

}  // namespace

TypePointer decoded_type(const TypePointer& type) { return decoded_type(type, false); }

FieldPointer allowing_nulls(const FieldPointer& field) {
  TypePointer type = field->type();
  // The nulls that stand in for these reach into their children.
  if (type->id() == STRUCT || type->id() == FIXED_SIZE_LIST) {
    arrow::FieldVector children = type->fields();
    for (FieldPointer& child : children) child = allowing_nulls(child);
    type = with_children(type, children);
  }
  return field->WithType(type)->WithNullable(true);
}

FieldPointer common_field(arrow::FieldVector fields, Reading reading) {
  // Joined in an order of their own, so that the files' order cannot matter.
  std::ranges::sort(fields, {}, [](const FieldPointer& field) { return field->ToString(/*show_metadata=*/true); });
  FieldPointer common = fields.front();
  for (const FieldPointer& field : std::span(fields).subspan(1)) {
    if (common) common = common_of_two(common, field, reading);
  }
  return common;
}

Metadata common_metadata(const Metadata& left, const Metadata& right) {
  if (!left || !right) return nullptr;
  const auto common = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : left->sorted_pairs()) {
    if (const int at = right->FindKey(key); at >= 0 && right->value(at) == value) common->Append(key, value);
  }
  return common->size() == 0 ? nullptr : common;
}

}  // namespace fanfold::table
