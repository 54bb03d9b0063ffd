#include "table/keys/foreign_keys.h"
#include "table/keys/java_values.h"
#include "table/keys/spark_hash.h"

namespace fanfold::table::spark {
namespace {

std::uint32_t hash_value(std::uint32_t seed, auto number) { return hash(seed, number); }

std::uint32_t hash_value(std::uint32_t seed, std::string_view bytes) { return hash(seed, bytes.data(), bytes.size()); }

std::uint32_t hash_value(std::uint32_t seed, Unscaled decimal) {
  if (decimal.precision <= kLongDigits) return hash(seed, static_cast<std::int64_t>(decimal.low));
  const murmur3::BigInteger bytes = decimal.bytes();
  return hash(seed, bytes.data(), bytes.size());
}

std::uint32_t hash_value(std::uint32_t seed, std::uint64_t value) { return hash_value(seed, Unscaled{value, 0, 20}); }

// Chains each row's value into a hash of its own if `step` is 1, or all of them into the same one if it is 0.
void chain(const arrow::ArrayData& array, std::string_view name, RowRange rows, std::uint32_t* hashes,
           std::size_t step) {
  const auto for_each_present = [&](const auto& visit) {
    const Presence present(array);
    for (std::int64_t at = 0; at < rows.count; ++at) {
      if (present(rows.first + at)) visit(rows.first + at, hashes[at * step]);
    }
  };
  const arrow::Type::type id = storage_type(*array.type).id();
  if (id == arrow::Type::STRUCT) {
    for_each_present([&](std::int64_t row, std::uint32_t& state) {
      for (const auto& member : array.child_data) chain(*member, name, {array.offset + row, 1}, &state, 0);
    });
  } else if (arrow::is_nested(id)) {
    for_each_present([&](std::int64_t row, std::uint32_t& state) {
      chain(*array.child_data[0], name, list_items(array, row), &state, 0);
    });
  } else if (id != arrow::Type::NA) {
    with_java_values(array, name, [&](const auto values) {
      for_each_present([&](std::int64_t row, std::uint32_t& state) { state = hash_value(state, values(row)); });
    });
  }
}

std::optional<std::string> struct_name(const arrow::DataType& type) {
  std::string members;
  for (const auto& field : type.fields()) {
    const auto member = type_name(*field->type());
    if (!member) return std::nullopt;
    members += text("{}{}:{}", members.empty() ? "" : ",", field->name(), *member);
  }
  return text("struct<{}>", members);
}

}  // namespace

std::optional<std::string> type_name(const arrow::DataType& type) {
  const arrow::DataType& stored = storage_type(type);
  using enum arrow::Type::type;
  switch (stored.id()) {
    case NA: return "void";
    case BOOL: return "boolean";
    case INT8: return "tinyint";
    case UINT8:
    case INT16: return "smallint";
    case UINT16:
    case INT32: return "int";
    case UINT32:
    case INT64: return "bigint";
    case UINT64: return "decimal(20,0)";
    case FLOAT: return "float";
    case DOUBLE: return "double";
    case TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(stored).timezone().empty() ? "timestamp_ntz" : "timestamp";
    case DURATION: return "interval day to second";
    case INTERVAL_MONTHS: return "interval year to month";
    case FIXED_SIZE_BINARY: return "binary";
    case STRUCT: return struct_name(stored);
    case LIST:
    case LARGE_LIST:
    case LIST_VIEW:
    case LARGE_LIST_VIEW:
    case FIXED_SIZE_LIST: {
      const auto item = type_name(*stored.field(0)->type());
      return item ? std::optional(text("array<{}>", *item)) : std::nullopt;
    }
    default: return common_type_name(stored);
  }
}

void hash_column(const arrow::ArrayData& column, std::string_view name, std::span<std::uint32_t> hashes) {
  chain(column, name, {0, std::ssize(hashes)}, hashes.data(), 1);
}

}  // namespace fanfold::table::spark
