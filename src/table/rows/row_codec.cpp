#include "table/rows/row_codec.h"

#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

#include <algorithm>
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

// What one pass over the heads yields.
struct HeadContents {
  std::vector<char> any_nulls;       // the null bits that are set in some row
  arrow::BufferVector fixed_values;  // by column, for those of a fixed width that lie in the head
};

void copy_fixed_values(const Slot& slot, Heads heads, char* out) {
  rows::with_width(slot.shape.width, [&](const auto width) {
    char* next = out;
    const std::size_t offset = slot.head_offset;
#pragma GCC unroll 4
    for (const char* head : heads) {
      std::memcpy(next, head + offset, width);
      next += width;
    }
  });
}

HeadContents read_heads(std::span<const Slot> slots, Heads heads) {
  // Few enough rows to stay in the first-level cache from one column to the next.
  constexpr std::size_t kTileRows = 128;
  HeadContents contents{std::vector<char>(rows::null_bytes(slots.size())), arrow::BufferVector(slots.size())};
  for (const Slot& slot : slots) {
    if (slot.shape.layout != Layout::fixed || slot.in_tail()) continue;
    contents.fixed_values[slot.column] = checked(arrow::AllocateBuffer(heads.size() * slot.shape.width));
  }
  for (std::size_t first = 0; first < heads.size(); first += kTileRows) {
    const Heads tile = heads.subspan(first, std::min(kTileRows, heads.size() - first));
    for (std::size_t at = 0; at < contents.any_nulls.size(); ++at) {
      char bits = contents.any_nulls[at];
      for (const char* head : tile) bits = static_cast<char>(bits | head[at]);
      contents.any_nulls[at] = bits;
    }
    for (const Slot& slot : slots) {
      if (const auto& values = contents.fixed_values[slot.column]) {
        copy_fixed_values(slot, tile, values->mutable_data_as<char>() + (first * slot.shape.width));
      }
    }
  }
  return contents;
}

template <class IsSet>
std::shared_ptr<arrow::Buffer> bitmap_of(Heads heads, const IsSet is_set) {
  auto bitmap = checked(arrow::AllocateEmptyBitmap(std::ssize(heads)));
  arrow::internal::GenerateBitsUnrolled(bitmap->mutable_data(), 0, std::ssize(heads),
                                        [is_set, next = heads.begin()]() mutable { return is_set(*next++); });
  return bitmap;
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
                                                const HeadContents& contents) {
  if (slot.in_tail() && !slot.shape.is_string()) return unpack_nested(slot, heads, cursors);
  const auto& type = slot.shape.field->type();
  const std::int64_t length = std::ssize(heads);
  arrow::BufferVector buffers{nullptr};
  if (slot.shape.layout == Layout::nothing) return arrow::ArrayData::Make(type, length, buffers, length);

  const bool has_nulls = (contents.any_nulls[slot.null_byte()] & slot.null_mask()) != 0;
  if (has_nulls) {
    buffers[0] = bitmap_of(
        heads, [at = slot.null_byte(), mask = slot.null_mask()](const char* head) { return (head[at] & mask) == 0; });
  }
  if (slot.shape.layout == Layout::bit) {
    buffers.push_back(bitmap_of(heads, [at = slot.head_offset](const char* head) { return head[at] != 0; }));
  } else if (slot.shape.layout == Layout::fixed) {
    buffers.push_back(contents.fixed_values[slot.column]);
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
    if (slot.in_tail()) tail_slots_.push_back(slot);
  }
}

arrow::ArrayVector RowCodec::unpack(Heads heads, std::span<const char* const> tails) const {
  const HeadContents contents = read_heads(slots_, heads);
  std::vector<const char*> cursors(tails.begin(), tails.end());
  arrow::ArrayVector columns;
  for (const Slot& slot : slots_) columns.push_back(arrow::MakeArray(unpack_column(slot, heads, cursors, contents)));
  return columns;
}

}  // namespace fanfold::table
