#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Hashes columns as other systems do. `name` is for messages. A type_name() is the system's own word for the type that
// it would hash a column as, and is empty if it would refuse.
namespace fanfold::table {

namespace spark {
[[nodiscard]] std::optional<std::string> type_name(const arrow::DataType& type);
// Replaces each row's seed by its hash.
void hash_column(const arrow::ArrayData& column, std::string_view name, std::span<std::uint32_t> hashes);
}  // namespace spark

namespace iceberg {
[[nodiscard]] std::optional<std::string> type_name(const arrow::DataType& type);
// A null goes to the bucket after the last.
void bucket_column(const arrow::ArrayData& column, std::string_view name, std::uint32_t buckets,
                   std::span<std::uint32_t> bucket_of_row);
}  // namespace iceberg

}  // namespace fanfold::table
