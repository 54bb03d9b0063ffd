#include <algorithm>

#include "table/keys/foreign_keys.h"
#include "table/keys/iceberg_hash.h"
#include "table/keys/java_values.h"

namespace fanfold::table::iceberg {
namespace {

template <class Value>
std::uint32_t hash_value(Value value, std::string_view name) {
  if constexpr (std::is_integral_v<Value>) {
    return hash(narrow_key<std::int64_t>(value, name, "Iceberg's long"));
  } else if constexpr (std::is_same_v<Value, std::string_view>) {
    return hash(value.data(), value.size());
  } else if constexpr (std::is_same_v<Value, Unscaled>) {
    const murmur3::BigInteger bytes = value.bytes();
    return hash(bytes.data(), bytes.size());
  } else {
    bug("Iceberg does not bucket floating-point numbers");
  }
}

}  // namespace

std::optional<std::string> type_name(const arrow::DataType& type) {
  const arrow::DataType& stored = storage_type(type);
  if (&stored != &type && static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid")
    return "uuid";
  using enum arrow::Type::type;
  switch (stored.id()) {
    case NA: return "unknown";  // as in a file with no rows, which must not fail
    case INT8:
    case UINT8:
    case INT16:
    case UINT16:
    case INT32: return "int";
    case UINT32:
    case INT64:
    case UINT64: return "long";
    case TIME32:
    case TIME64: return "time";
    case TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(stored);
      return text("timestamp{}{}", timestamp.timezone().empty() ? "" : "tz",
                  timestamp.unit() == arrow::TimeUnit::NANO ? "_ns" : "");
    }
    case FIXED_SIZE_BINARY: return text("fixed[{}]", stored.byte_width());
    default: return common_type_name(stored);
  }
}

void bucket_column(const arrow::ArrayData& column, std::string_view name, std::uint32_t buckets,
                   std::span<std::uint32_t> bucket_of_row) {
  if (storage_type(*column.type).id() == arrow::Type::NA) {
    std::ranges::fill(bucket_of_row, buckets);
    return;
  }
  const Presence present(column);
  with_java_values(column, name, [&](const auto values) {
    for (std::int64_t row = 0; row < std::ssize(bucket_of_row); ++row) {
      bucket_of_row[row] = present(row) ? bucket_of(hash_value(values(row), name), buckets) : buckets;
    }
  });
}

}  // namespace fanfold::table::iceberg
