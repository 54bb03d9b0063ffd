#include "table/rows/strings.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/util/binary_view_util.h>

#include <limits>

#include "table/rows/bytes.h"
#include "table/status.h"

namespace fanfold::table::rows {
namespace {

template <class Offset>
arrow::BufferVector unpack_with_offsets(const Shape& shape, std::span<const char*> cursors) {
  const std::shared_ptr offset_buffer = checked(arrow::AllocateBuffer((cursors.size() + 1) * sizeof(Offset)));
  auto* const offsets = offset_buffer->mutable_data_as<Offset>();
  std::uint64_t total = 0;
  offsets[0] = 0;
  for (std::size_t row = 0; row < cursors.size(); ++row) {
    const char* in = cursors[row];
    total += get_varint(in);
    cursors[row] = in;
    offsets[row + 1] = static_cast<Offset>(total);
  }
  check_offset(shape, total);

  const std::shared_ptr bytes = checked(arrow::AllocateBuffer(total));
  char* out = bytes->mutable_data_as<char>();
  for (std::size_t row = 0; row < cursors.size(); ++row) {
    const std::size_t size = offsets[row + 1] - offsets[row];
    const char* const in = cursors[row];
    cursors[row] = in + size;
    out = put_bytes(out, in, size);
  }
  return {offset_buffer, bytes};
}

arrow::BufferVector unpack_as_views(const Shape& shape, std::span<const char*> cursors) {
  using View = arrow::BinaryViewType::c_type;
  constexpr std::size_t kInline = arrow::BinaryViewType::kInlineSize;
  std::uint64_t total = 0;
  for (const char* in : cursors) {
    const std::size_t size = get_varint(in);
    total += size > kInline ? size : 0;
  }
  check_offset(shape, total);

  const std::shared_ptr views = checked(arrow::AllocateBuffer(cursors.size() * sizeof(View)));
  const std::shared_ptr bytes = checked(arrow::AllocateBuffer(total));
  View* view = views->mutable_data_as<View>();
  char* const first = bytes->mutable_data_as<char>();
  char* out = first;
  for (const char*& in : cursors) {
    const std::size_t size = get_varint(in);
    *view++ = arrow::util::ToBinaryView(in, static_cast<std::int32_t>(size), 0, static_cast<std::int32_t>(out - first));
    if (size > kInline) out = put_bytes(out, in, size);
    in += size;
  }
  return {views, bytes};
}

}  // namespace

void check_offset(const Shape& shape, std::uint64_t end) {
  if (shape.width == sizeof(std::int32_t) && end > std::numeric_limits<std::int32_t>::max()) {
    fail<JobError>("`{}` holds more in one batch of rows than its type, {}, can address", shape.field->name(),
                   shape.field->type()->ToString());
  }
}

arrow::BufferVector unpack_strings(const Shape& shape, std::span<const char*> cursors) {
  if (shape.layout == Layout::string_view) return unpack_as_views(shape, cursors);
  return shape.width == sizeof(std::int32_t) ? unpack_with_offsets<std::int32_t>(shape, cursors)
                                             : unpack_with_offsets<std::int64_t>(shape, cursors);
}

}  // namespace fanfold::table::rows
