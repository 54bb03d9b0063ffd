#include "table/scan/batch_size.h"

#include <arrow/array/array_base.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>

#include "table/scan/source.h"

namespace fanfold::table {
namespace {

using enum arrow::Type::type;

const arrow::DataType* storage_of(const arrow::DataType& type) {
  return type.id() == EXTENSION ? static_cast<const arrow::ExtensionType&>(type).storage_type().get() : &type;
}

// An offset, index or length of `width` bytes. A damaged one is at least not negative.
std::int64_t number_at(const arrow::ArrayData& data, int buffer, std::int64_t row, int width, int stride = 0) {
  std::int64_t number = 0;
  const std::uint8_t* at = data.buffers[buffer]->data() + ((data.offset + row) * std::max(width, stride));
  switch (width) {
    case 1: return *at;
    case 2: std::memcpy(&number, at, 2); break;
    case 4: std::memcpy(&number, at, 4); break;
    default: std::memcpy(&number, at, 8);
  }
  return std::clamp<std::int64_t>(number, 0, std::int64_t{1} << 44);
}

std::int64_t size_of(const arrow::ArrayData& data, std::int64_t first, std::int64_t rows);

template <class Size>
std::int64_t sum_over(std::int64_t first, std::int64_t rows, const Size& size) {
  std::int64_t bytes = 0;
  for (std::int64_t row = first; row < first + rows; ++row) bytes += size(row);
  return bytes;
}

std::int64_t size_with_offsets(const arrow::ArrayData& data, std::int64_t first, std::int64_t rows, int width) {
  const std::int64_t begin = number_at(data, 1, first, width);
  const std::int64_t count = std::max<std::int64_t>(0, number_at(data, 1, first + rows, width) - begin);
  return (rows * width) + (data.child_data.empty() ? count : size_of(*data.child_data[0], begin, count));
}

std::int64_t size_of_list_views(const arrow::ArrayData& data, std::int64_t first, std::int64_t rows, int width) {
  return sum_over(first, rows, [&](std::int64_t row) {
    return (2 * width) + size_of(*data.child_data[0], number_at(data, 1, row, width), number_at(data, 2, row, width));
  });
}

std::int64_t size_of_coded(const arrow::ArrayData& data, const arrow::DictionaryType& type, std::int64_t first,
                           std::int64_t rows) {
  if (type.value_type()->byte_width() > 0) return rows * type.value_type()->byte_width();
  const int width = type.index_type()->byte_width();
  const std::uint8_t* valid = data.buffers[0] ? data.buffers[0]->data() : nullptr;
  return sum_over(first, rows, [&](std::int64_t row) -> std::int64_t {
    if (valid != nullptr && !arrow::bit_util::GetBit(valid, data.offset + row)) return 4;
    return size_of(*data.dictionary, number_at(data, 1, row, width), 1);
  });
}

std::int64_t size_of_runs(const arrow::ArrayData& data, std::int64_t first, std::int64_t rows) {
  const arrow::ArrayData& ends = *data.child_data[0];
  const auto end_of = [&](std::int64_t run) { return number_at(ends, 1, run, ends.type->byte_width()); };
  std::int64_t row = data.offset + first;
  const std::int64_t end = row + rows;
  std::int64_t run = 0;
  for (std::int64_t beyond = ends.length; run < beyond;) {
    const std::int64_t middle = (run + beyond) / 2;
    end_of(middle) <= row ? run = middle + 1 : beyond = middle;
  }
  std::int64_t bytes = 0;
  for (; row < end && run < ends.length; ++run) {
    const std::int64_t next = std::clamp(end_of(run), row, end);
    bytes += (next - row) * size_of(*data.child_data[1], run, 1);
    row = next;
  }
  return bytes;
}

std::int64_t size_of(const arrow::ArrayData& data, std::int64_t first, std::int64_t rows) {
  rows = std::min(rows, data.length - first);
  if (rows <= 0) return 0;
  const arrow::DataType& type = *storage_of(*data.type);
  std::int64_t bytes = 0;
  switch (type.id()) {
    case STRING:
    case BINARY:
    case LIST:
    case MAP: return size_with_offsets(data, first, rows, 4);
    case LARGE_STRING:
    case LARGE_BINARY:
    case LARGE_LIST: return size_with_offsets(data, first, rows, 8);
    case STRING_VIEW:
    case BINARY_VIEW:
      return sum_over(first, rows, [&](std::int64_t row) { return 16 + number_at(data, 1, row, 4, 16); });
    case LIST_VIEW: return size_of_list_views(data, first, rows, 4);
    case LARGE_LIST_VIEW: return size_of_list_views(data, first, rows, 8);
    case DICTIONARY: return size_of_coded(data, static_cast<const arrow::DictionaryType&>(type), first, rows);
    case RUN_END_ENCODED: return size_of_runs(data, first, rows);
    case FIXED_SIZE_LIST: {
      const std::int64_t each = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      return size_of(*data.child_data[0], (data.offset + first) * each, rows * each);
    }
    case STRUCT:
    case SPARSE_UNION:
      for (const auto& child : data.child_data) bytes += size_of(*child, data.offset + first, rows);
      return bytes;
    case DENSE_UNION:
      return sum_over(first, rows, [&](std::int64_t row) {
        const auto& children = static_cast<const arrow::UnionType&>(type).child_ids();
        const int child = children[number_at(data, 1, row, 1) % children.size()];
        return 5 + (child < 0 ? 0 : size_of(*data.child_data[child], number_at(data, 2, row, 4), 1));
      });
    default: return rows * least_size(type);
  }
}

}  // namespace

std::int64_t decoded_size(const arrow::ArrayVector& columns, std::int64_t first, std::int64_t rows) {
  std::int64_t bytes = 0;
  for (const auto& column : columns) bytes += size_of(*column->data(), first, rows);
  return bytes;
}

std::int64_t least_size(const arrow::DataType& type) {
  const arrow::DataType& stored = *storage_of(type);
  if (stored.id() == FIXED_SIZE_LIST) {
    return static_cast<const arrow::FixedSizeListType&>(stored).list_size() * least_size(*stored.field(0)->type());
  }
  if (stored.id() == STRUCT) {
    std::int64_t bytes = 0;
    for (const FieldPointer& member : stored.fields()) bytes += least_size(*member->type());
    return bytes;
  }
  if (stored.id() == NA || stored.id() == BOOL) return 1;
  return stored.byte_width() >= 0 ? stored.byte_width() : 8;
}

std::int64_t rows_of_batch(const arrow::ArrayVector& columns, std::int64_t first, std::int64_t extra_bytes) {
  // Without some slack, a batch that a reader sized well would be cut in two.
  constexpr std::int64_t kMostBytes = kBatchBytes + (kBatchBytes / 4);
  std::int64_t rows = std::min(kBatchRows, columns.front()->length() - first);
  while (rows > 1) {
    const std::int64_t bytes = decoded_size(columns, first, rows) + (rows * extra_bytes);
    if (bytes <= kMostBytes) break;
    // No faster than by halves, or one huge row would make the batches before it tiny.
    rows = std::max(rows / 2, rows * kBatchBytes / bytes);
  }
  return rows;
}

arrow::ArrayVector slice(arrow::ArrayVector columns, std::int64_t first, std::int64_t rows) {
  if (first == 0 && columns.front()->length() == rows) return columns;
  for (auto& column : columns) column = column->Slice(first, rows);
  return columns;
}

}  // namespace fanfold::table
