#include "table/write/parquet/string_dictionary.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/util/bitmap_ops.h>

#include "table/status.h"
#include "table/write/parquet/column_plan.h"
#include "table/write/parquet/value_numbers.h"

namespace fanfold::table {
namespace {

using Index = std::uint16_t;

// False once the dictionary is too large.
template <class Strings>
bool number_values(const arrow::Array& chunk, ValueNumbers& numbers, Index* indexes) {
  const auto& strings = static_cast<const Strings&>(chunk);
  const bool has_nulls = strings.null_count() > 0;
  const std::int64_t rows = strings.length();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int32_t number = has_nulls && strings.IsNull(row) ? 0 : numbers.number_of(strings.GetView(row));
    if (number > std::numeric_limits<Index>::max()) return false;
    indexes[row] = static_cast<Index>(number);
  }
  return numbers.total_bytes() + (4 * std::ssize(numbers.values())) < kMostDictionaryBytes;
}

auto numbering_for(arrow::Type::type id) -> decltype(&number_values<arrow::BinaryArray>) {
  if (arrow::is_binary_like(id)) return number_values<arrow::BinaryArray>;
  if (arrow::is_large_binary_like(id)) return number_values<arrow::LargeBinaryArray>;
  return arrow::is_binary_view_like(id) ? number_values<arrow::BinaryViewArray> : nullptr;
}

// Null if there are no nulls.
std::shared_ptr<arrow::Buffer> joined_validity(const arrow::ArrayVector& chunks, std::int64_t rows) {
  std::shared_ptr<arrow::Buffer> validity;
  std::int64_t first = 0;
  for (const auto& chunk : chunks) {
    if (chunk->null_count() > 0) {
      if (!validity) {
        validity = checked(arrow::AllocateBitmap(rows));
        std::memset(validity->mutable_data(), 0xff, validity->size());
      }
      arrow::internal::CopyBitmap(chunk->null_bitmap_data(), chunk->offset(), chunk->length(), validity->mutable_data(),
                                  first);
    }
    first += chunk->length();
  }
  return validity;
}

}  // namespace

std::shared_ptr<arrow::Array> as_string_dictionary(const arrow::ArrayVector& chunks) {
  constexpr std::int64_t kFewestRows = 4096;
  std::int64_t rows = 0;
  for (const auto& chunk : chunks) rows += chunk->length();
  if (rows < kFewestRows) return nullptr;
  const auto number = numbering_for(chunks.front()->type_id());
  if (number == nullptr) return nullptr;

  const std::shared_ptr<arrow::Buffer> indexes = checked(arrow::AllocateBuffer(rows * sizeof(Index)));
  ValueNumbers numbers(kFewestRows);
  auto* next = indexes->mutable_data_as<Index>();
  for (const auto& chunk : chunks) {
    if (!number(*chunk, numbers, next)) return nullptr;
    next += chunk->length();
  }
  if (numbers.values().empty()) return nullptr;

  arrow::BinaryBuilder builder;
  for (const std::string_view value : numbers.values()) check(builder.Append(value));
  const auto dictionary = checked(builder.Finish());
  return std::make_shared<arrow::DictionaryArray>(
      arrow::dictionary(arrow::uint16(), arrow::binary()),
      std::make_shared<arrow::UInt16Array>(rows, indexes, joined_validity(chunks, rows)), dictionary);
}

}  // namespace fanfold::table
