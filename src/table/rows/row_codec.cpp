#include "table/rows/row_codec.h"

#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

#include <cstring>

#include "table/array_access.h"
#include "table/rows/nested.h"
#include "table/rows/strings.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

using rows::Layout;
using rows::Slot;
using Heads = std::span<const char* const>;

// The null bits that are set in any of the rows.
std::vector<char> any_nulls(Heads heads, std::size_t columns) {
  std::vector<char> bytes(rows::null_bytes(columns));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    unsigned bits = 0;
    for (const char* head : heads) bits |= static_cast<unsigned char>(head[at]);
    bytes[at] = static_cast<char>(bits);
  }
  return bytes;
}

template <class IsSet>
std::shared_ptr<arrow::Buffer> bitmap_of(Heads heads, const IsSet is_set) {
  auto bitmap = checked(arrow::AllocateEmptyBitmap(std::ssize(heads)));
  arrow::internal::GenerateBitsUnrolled(bitmap->mutable_data(), 0, std::ssize(heads),
                                        [is_set, next = heads.begin()]() mutable { return is_set(*next++); });
  return bitmap;
}

std::shared_ptr<arrow::Buffer> unpack_fixed(const Slot& slot, Heads heads) {
  std::shared_ptr values = checked(arrow::AllocateBuffer(heads.size() * slot.shape.width));
  rows::with_width(slot.shape.width, [&](const auto width) {
    char* out = values->mutable_data_as<char>();
    const std::size_t offset = slot.head_offset;
#pragma GCC unroll 4
    for (const char* head : heads) {
      std::memcpy(out, head + offset, width);
      out += width;
    }
  });
  return values;
}

std::shared_ptr<arrow::ArrayData> unpack_nested(const Slot& slot, Heads heads, std::span<const char*> cursors) {
  rows::NestedUnpacker unpacker(slot.shape);
  for (std::size_t row = 0; row < heads.size(); ++row) {
    if ((heads[row][slot.null_byte()] & slot.null_mask()) != 0) {
      unpacker.add_nulls(1);
    } else {
      unpacker.add_present(cursors[row], 1);
    }
  }
  return unpacker.finish();
}

std::shared_ptr<arrow::ArrayData> unpack_column(const Slot& slot, Heads heads, std::span<const char*> cursors,
                                                bool has_nulls) {
  if (slot.in_tail() && !slot.shape.is_string()) return unpack_nested(slot, heads, cursors);
  const auto& type = slot.shape.field->type();
  const std::int64_t length = std::ssize(heads);
  arrow::BufferVector buffers{nullptr};
  if (slot.shape.layout == Layout::nothing) return arrow::ArrayData::Make(type, length, buffers, length);

  if (has_nulls) {
    buffers[0] = bitmap_of(
        heads, [at = slot.null_byte(), mask = slot.null_mask()](const char* head) { return (head[at] & mask) == 0; });
  }
  if (slot.shape.layout == Layout::bit) {
    buffers.push_back(bitmap_of(heads, [at = slot.head_offset](const char* head) { return head[at] != 0; }));
  } else if (slot.shape.layout == Layout::fixed) {
    buffers.push_back(unpack_fixed(slot, heads));
  } else {
    for (auto& buffer : rows::unpack_strings(slot.shape, cursors)) buffers.push_back(std::move(buffer));
  }
  return arrow::ArrayData::Make(type, length, std::move(buffers), has_nulls ? arrow::kUnknownNullCount : 0);
}

}  // namespace

RowCodec::RowCodec(arrow::FieldVector fields)
    : fields_(std::move(fields)), head_bytes_(rows::null_bytes(fields_.size())) {
  for (const auto& field : fields_) {
    const Slot& slot = slots_.emplace_back(Slot{rows::Shape::of(field), slots_.size(), head_bytes_});
    head_bytes_ += slot.head_width();
    has_tail_ = has_tail_ || slot.in_tail();
  }
}

arrow::ArrayVector RowCodec::unpack(Heads heads, std::span<const char* const> tails) const {
  const std::vector<char> nulls = any_nulls(heads, slots_.size());
  std::vector<const char*> cursors(tails.begin(), tails.end());
  arrow::ArrayVector columns;
  for (const Slot& slot : slots_) {
    const bool has_nulls = (nulls[slot.null_byte()] & slot.null_mask()) != 0;
    columns.push_back(arrow::MakeArray(unpack_column(slot, heads, cursors, has_nulls)));
  }
  return columns;
}

}  // namespace fanfold::table
