#include "table/array_access.h"
#include "table/rows/bytes.h"
#include "table/rows/nested.h"
#include "table/rows/strings.h"
#include "table/status.h"

namespace fanfold::table::rows {
namespace {

constexpr char kPackedEmptyString = 0;

// On a little-endian machine, a narrow offset is the first bytes of a wide one.
void add_offset(arrow::BufferBuilder& buffer, std::int64_t offset, std::size_t width) {
  check(buffer.Append(&offset, static_cast<std::int64_t>(width)));
}

const arrow::UnionType& union_type(const Shape& shape) {
  return static_cast<const arrow::UnionType&>(storage_type(*shape.field->type()));
}

}  // namespace

NestedUnpacker::NestedUnpacker(const Shape& shape)
    : shape_(&shape), children_(shape.children.begin(), shape.children.end()) {}

void NestedUnpacker::add_run(const char*& in, std::int64_t count) {
  for (bool of_present = true; count > 0; of_present = !of_present) {
    const auto stretch = static_cast<std::int64_t>(get_varint(in));
    if (!of_present) {
      add_nulls(stretch);
    } else if (stretch > 0) {
      add_present(in, stretch);
    }
    count -= stretch;
  }
}

void NestedUnpacker::add_present(const char*& in, std::int64_t count) {
  check(validity_.Append(count, true));
  switch (shape_->layout) {
    case Layout::nothing: break;
    case Layout::bit:
      check(bits_.Append(reinterpret_cast<const std::uint8_t*>(in), count));
      in += count;
      break;
    case Layout::fixed:
      if (shape_->width > 0) check(values_.Append(in, count * shape_->width));
      in += count * shape_->width;
      break;
    case Layout::string:
    case Layout::string_view:
      for (; count > 0; --count) {
        strings_.push_back(in);
        const std::size_t size = get_varint(in);
        in += size;
      }
      break;
    case Layout::list:
    case Layout::list_view:
    case Layout::fixed_list:
      for (; count > 0; --count) {
        const auto items = static_cast<std::int64_t>(get_varint(in));
        if (shape_->layout != Layout::fixed_list) add_list(items);
        children_[0].add_run(in, items);
      }
      break;
    case Layout::structure:
      for (NestedUnpacker& member : children_) member.add_run(in, count);
      break;
    case Layout::sparse_union:
    case Layout::dense_union:
      for (; count > 0; --count) add_choice(static_cast<std::int8_t>(get_varint(in))).add_run(in, 1);
      break;
  }
}

void NestedUnpacker::add_empty(std::int64_t count, bool present) {
  if (count == 0) return;
  check(validity_.Append(count, present));
  switch (shape_->layout) {
    case Layout::nothing: break;
    case Layout::bit: check(bits_.Append(count, false)); break;
    case Layout::fixed:
      if (shape_->width > 0) check(values_.Advance(count * shape_->width));
      break;
    case Layout::string:
    case Layout::string_view: strings_.insert(strings_.end(), count, &kPackedEmptyString); break;
    case Layout::list:
    case Layout::list_view:
      for (; count > 0; --count) add_list(0);
      break;
    case Layout::fixed_list: children_[0].add_fillers(count * shape_->width); break;
    case Layout::structure:
      for (NestedUnpacker& member : children_) member.add_fillers(count);
      break;
    case Layout::sparse_union:
    case Layout::dense_union:
      for (; count > 0; --count) add_choice(union_type(*shape_).type_codes()[0]).add_fillers(1);
      break;
  }
}

void NestedUnpacker::add_list(std::int64_t items) {
  check_offset(*shape_, children_[0].length() + items);
  add_offset(offsets_, children_[0].length(), shape_->width);
  if (shape_->layout == Layout::list_view) add_offset(values_, items, shape_->width);
}

NestedUnpacker& NestedUnpacker::add_choice(std::int8_t code) {
  NestedUnpacker& chosen = children_[union_type(*shape_).child_ids()[code]];
  check(values_.Append(&code, sizeof code));
  if (shape_->layout == Layout::dense_union) {
    add_offset(offsets_, chosen.length(), sizeof(std::int32_t));
  } else {
    for (NestedUnpacker& child : children_) {
      if (&child != &chosen) child.add_fillers(1);
    }
  }
  return chosen;
}

std::shared_ptr<arrow::ArrayData> NestedUnpacker::finish() {
  const std::int64_t rows = length();
  const bool has_bitmap = shape_->layout != Layout::nothing && !shape_->is_union();
  const std::int64_t nulls = has_bitmap ? validity_.false_count() : 0;
  arrow::BufferVector buffers{nulls > 0 ? checked(validity_.Finish()) : nullptr};
  const auto add_buffers = [&](auto&... builders) { (buffers.push_back(checked(builders.Finish())), ...); };
  switch (shape_->layout) {
    case Layout::nothing: return arrow::ArrayData::Make(shape_->field->type(), rows, buffers, rows);
    case Layout::bit: add_buffers(bits_); break;
    case Layout::fixed:
    case Layout::sparse_union: add_buffers(values_); break;
    case Layout::string:
    case Layout::string_view:
      for (auto& buffer : unpack_strings(*shape_, strings_)) buffers.push_back(std::move(buffer));
      break;
    case Layout::list:
      add_list(0);  // for the offset at which the last one ends
      add_buffers(offsets_);
      break;
    case Layout::list_view: add_buffers(offsets_, values_); break;
    case Layout::dense_union: add_buffers(values_, offsets_); break;
    case Layout::fixed_list:
    case Layout::structure: break;
  }
  arrow::ArrayDataVector children;
  for (NestedUnpacker& child : children_) children.push_back(child.finish());
  return arrow::ArrayData::Make(shape_->field->type(), rows, std::move(buffers), std::move(children), nulls);
}

}  // namespace fanfold::table::rows
