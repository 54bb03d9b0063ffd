#include "table/write/parquet/leaves.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_nested.h>
#include <arrow/extension_type.h>

#include <algorithm>

namespace fanfold::table {
namespace {

using enum arrow::Type::type;

template <class Lists>
std::shared_ptr<arrow::Array> items_of(const arrow::Array& column) {
  const auto& lists = static_cast<const Lists&>(column);
  if (lists.length() == 0) return lists.values()->Slice(0, 0);
  return lists.values()->Slice(lists.value_offset(0), lists.value_offset(lists.length()) - lists.value_offset(0));
}

template <class Views>
std::shared_ptr<arrow::Array> viewed_items_of(const arrow::Array& column) {
  const auto& views = static_cast<const Views&>(column);
  std::int64_t first = views.values()->length();
  std::int64_t end = 0;
  for (std::int64_t row = 0; row < views.length(); ++row) {
    if (views.value_length(row) == 0) continue;
    first = std::min<std::int64_t>(first, views.value_offset(row));
    end = std::max<std::int64_t>(end, views.value_offset(row) + views.value_length(row));
  }
  return views.values()->Slice(first, std::max<std::int64_t>(end - first, 0));
}

// None for a leaf.
arrow::ArrayVector children_of(const arrow::Array& column) {
  switch (column.type_id()) {
    case EXTENSION: return {static_cast<const arrow::ExtensionArray&>(column).storage()};
    case STRUCT: return static_cast<const arrow::StructArray&>(column).fields();
    case LIST:
    case MAP: return {items_of<arrow::ListArray>(column)};
    case LARGE_LIST: return {items_of<arrow::LargeListArray>(column)};
    case FIXED_SIZE_LIST: return {items_of<arrow::FixedSizeListArray>(column)};
    case LIST_VIEW: return {viewed_items_of<arrow::ListViewArray>(column)};
    case LARGE_LIST_VIEW: return {viewed_items_of<arrow::LargeListViewArray>(column)};
    default: return {};
  }
}

std::uint64_t viewed_bytes(const arrow::BinaryViewArray& views) {
  std::uint64_t bytes = 0;
  for (std::int64_t row = 0; row < views.length(); ++row) {
    const auto& view = views.raw_values()[row];
    if (views.IsValid(row) && !view.is_inline()) bytes += view.size();
  }
  return bytes;
}

}  // namespace

arrow::ArrayVector leaves_of(const std::shared_ptr<arrow::Array>& column) {
  arrow::ArrayVector leaves;
  for (const auto& child : children_of(*column)) std::ranges::move(leaves_of(child), std::back_inserter(leaves));
  if (leaves.empty()) leaves.push_back(column);
  return leaves;
}

std::uint64_t logical_bytes(const arrow::Array& column) {
  // What an array costs however short it is.
  constexpr std::uint64_t kArrayBytes = 512;
  const auto rows = static_cast<std::uint64_t>(column.length());
  std::uint64_t bytes = kArrayBytes + (rows / 8);
  for (const auto& child : children_of(column)) bytes += logical_bytes(*child);
  switch (column.type_id()) {
    case STRING:
    case BINARY: return bytes + (4 * rows) + static_cast<const arrow::BinaryArray&>(column).total_values_length();
    case LARGE_STRING:
    case LARGE_BINARY:
      return bytes + (8 * rows) + static_cast<const arrow::LargeBinaryArray&>(column).total_values_length();
    case STRING_VIEW:
    case BINARY_VIEW: return bytes + (16 * rows) + viewed_bytes(static_cast<const arrow::BinaryViewArray&>(column));
    case LIST:
    case MAP: return bytes + (4 * rows);
    case LIST_VIEW:
    case LARGE_LIST: return bytes + (8 * rows);
    case LARGE_LIST_VIEW: return bytes + (16 * rows);
    case EXTENSION: return bytes;
    default: return bytes + (rows * std::max(column.type()->bit_width(), 0) / 8);
  }
}

void LeafValues::append(std::shared_ptr<arrow::Array> chunk) {
  bit_width_ = std::max(chunk->type()->bit_width(), 0);
  ends_.push_back(size() + chunk->length());
  chunks_.push_back(std::move(chunk));
}

const arrow::DataType& LeafValues::type() const { return *chunks_.front()->type(); }

std::size_t LeafValues::chunk_of(std::int64_t index) const {
  return std::ranges::upper_bound(ends_, index) - ends_.begin();
}

std::optional<std::string_view> LeafValues::at(std::int64_t index) const { return at(chunk_of(index), index); }

std::optional<std::string_view> LeafValues::at(std::size_t chunk, std::int64_t index) const {
  const arrow::Array& values = *chunks_[chunk];
  const std::int64_t row = index - (ends_[chunk] - values.length());
  if (values.IsNull(row)) return std::nullopt;
  if (bit_width_ > 0) {
    const char* start = values.data()->GetValues<char>(1, (values.offset() + row) * bit_width_ / 8);
    return std::string_view(start, (bit_width_ + 7) / 8);
  }
  switch (values.type_id()) {
    case STRING:
    case BINARY: return static_cast<const arrow::BinaryArray&>(values).GetView(row);
    case LARGE_STRING:
    case LARGE_BINARY: return static_cast<const arrow::LargeBinaryArray&>(values).GetView(row);
    case STRING_VIEW:
    case BINARY_VIEW: return static_cast<const arrow::BinaryViewArray&>(values).GetView(row);
    default: return std::nullopt;
  }
}

std::vector<std::string_view> LeafValues::stretch(std::int64_t first, std::int64_t count) const {
  std::vector<std::string_view> values;
  const std::int64_t end = std::min(first + count, size());
  const std::int64_t step = bit_width_ == 1 ? 8 : 1;
  values.reserve(end - first);
  std::size_t chunk = chunk_of(first);
  for (std::int64_t index = first; index < end; index += step) {
    while (ends_[chunk] <= index) ++chunk;
    if (const auto value = at(chunk, index)) values.push_back(*value);
  }
  return values;
}

}  // namespace fanfold::table
