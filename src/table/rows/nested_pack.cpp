#include "table/array_access.h"
#include "table/rows/bytes.h"
#include "table/rows/nested.h"

namespace fanfold::table::rows {
namespace {

// Measuring and writing are one walk, so that they cannot disagree.
struct Measurer {
  void varint(std::uint64_t number) { size += varint_size(number); }
  void bytes(const char* /*first*/, std::size_t count) { size += count; }

  std::size_t size = 0;
};

struct Writer {
  void varint(std::uint64_t number) { out = put_varint(out, number); }
  void bytes(const char* first, std::size_t count) { out = put_bytes(out, first, count); }

  char* out;
};

template <class Sink>
void put_present(Sink& sink, const Shape& shape, const arrow::ArrayData& array, RowRange rows);

template <class Sink>
void put_run(Sink& sink, const Shape& shape, const arrow::ArrayData& array, RowRange rows) {
  const Presence present(array);
  const std::int64_t end = rows.first + rows.count;
  bool of_present = true;
  for (std::int64_t first = rows.first; first < end; of_present = !of_present) {
    std::int64_t next = present.has_nulls() ? first : end;
    while (next < end && present(next) == of_present) ++next;
    sink.varint(next - first);
    if (of_present && next > first) put_present(sink, shape, array, {first, next - first});
    first = next;
  }
}

template <class Sink>
void put_choice(Sink& sink, const Shape& shape, const arrow::ArrayData& array, std::int64_t row) {
  const std::uint8_t code = Values<std::uint8_t>(array)(row);
  const int child = static_cast<const arrow::UnionType&>(storage_type(*array.type)).child_ids()[code];
  const std::int64_t at =
      shape.layout == Layout::dense_union ? Values<std::int32_t>(array, 2)(row) : array.offset + row;
  sink.varint(code);
  put_run(sink, shape.children[child], *array.child_data[child], {at, 1});
}

template <class Sink>
void put_present(Sink& sink, const Shape& shape, const arrow::ArrayData& array, RowRange rows) {
  const std::int64_t end = rows.first + rows.count;
  switch (shape.layout) {
    case Layout::nothing: break;
    case Layout::bit:
      for (std::int64_t row = rows.first; row < end; ++row) sink.varint(Bits(array, 1)(row) ? 1 : 0);
      break;
    case Layout::fixed:
      sink.bytes(fixed_values(array, shape.width) + (rows.first * shape.width), rows.count * shape.width);
      break;
    case Layout::string:
    case Layout::string_view:
      with_strings(array, [&](const auto strings) {
        for (std::int64_t row = rows.first; row < end; ++row) {
          const std::string_view string = strings(row);
          sink.varint(string.size());
          sink.bytes(string.data(), string.size());
        }
      });
      break;
    case Layout::list:
    case Layout::list_view:
    case Layout::fixed_list:
      for (std::int64_t row = rows.first; row < end; ++row) {
        const RowRange items = list_items(array, row);
        sink.varint(items.count);
        put_run(sink, shape.children[0], *array.child_data[0], items);
      }
      break;
    case Layout::structure:
      for (std::size_t member = 0; member < shape.children.size(); ++member) {
        put_run(sink, shape.children[member], *array.child_data[member], {array.offset + rows.first, rows.count});
      }
      break;
    case Layout::sparse_union:
    case Layout::dense_union:
      for (std::int64_t row = rows.first; row < end; ++row) put_choice(sink, shape, array, row);
      break;
  }
}

}  // namespace

std::size_t nested_size(const Shape& shape, const arrow::ArrayData& array, std::int64_t row) {
  Measurer measurer;
  put_present(measurer, shape, array, {row, 1});
  return measurer.size;
}

char* put_nested(char* out, const Shape& shape, const arrow::ArrayData& array, std::int64_t row) {
  Writer writer{out};
  put_present(writer, shape, array, {row, 1});
  return writer.out;
}

}  // namespace fanfold::table::rows
