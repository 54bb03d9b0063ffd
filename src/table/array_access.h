#pragma once

#include <arrow/array/data.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/binary_view_util.h>
#include <arrow/util/bit_util.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Reads an array's buffers directly. Rows count from the start of its slice. The readers are small values, so that a
// loop which writes bytes can keep them in registers.
namespace fanfold::table {

inline const arrow::DataType& storage_type(const arrow::DataType& type) {
  const arrow::DataType* stored = &type;
  while (stored->id() == arrow::Type::EXTENSION) {
    stored = static_cast<const arrow::ExtensionType*>(stored)->storage_type().get();
  }
  return *stored;
}

class Bits {
 public:
  Bits(const arrow::ArrayData& array, int buffer)
      : bits_(array.GetValues<std::uint8_t>(buffer, 0)), offset_(array.offset) {}

  bool operator()(std::int64_t row) const { return arrow::bit_util::GetBit(bits_, offset_ + row); }

 private:
  const std::uint8_t* bits_;
  std::int64_t offset_;
};

// Goes by the array's own bitmap, which unions and the null type do not have.
class Presence {
 public:
  explicit Presence(const arrow::ArrayData& array)
      : bits_(array, 0), has_nulls_(array.buffers[0] != nullptr && array.GetNullCount() > 0) {}

  [[nodiscard]] bool has_nulls() const { return has_nulls_; }
  bool operator()(std::int64_t row) const { return !has_nulls_ || bits_(row); }

 private:
  Bits bits_;
  bool has_nulls_;
};

inline const char* fixed_values(const arrow::ArrayData& array, std::size_t width, int buffer = 1) {
  return array.GetValues<char>(buffer, array.offset * static_cast<std::int64_t>(width));
}

// The buffers of a mapped file need not be aligned.
template <class Value>
class Values {
 public:
  explicit Values(const arrow::ArrayData& array, int buffer = 1) : bytes_(fixed_values(array, sizeof(Value), buffer)) {}

  Value operator()(std::int64_t row) const {
    Value value;
    std::memcpy(&value, bytes_ + (row * sizeof value), sizeof value);
    return value;
  }

 private:
  const char* bytes_;
};

template <class Offset>
class OffsetStrings {
 public:
  explicit OffsetStrings(const arrow::ArrayData& array) : offsets_(array), bytes_(array.GetValues<char>(2, 0)) {}

  std::string_view operator()(std::int64_t row) const {
    const Offset start = offsets_(row);
    return {bytes_ + start, static_cast<std::size_t>(offsets_(row + 1) - start)};
  }

 private:
  Values<Offset> offsets_;
  const char* bytes_;
};

// The view under a null may point anywhere.
class ViewStrings {
 public:
  explicit ViewStrings(const arrow::ArrayData& array)
      : views_(array.GetValues<arrow::BinaryViewType::c_type>(1)), buffers_(array.buffers.data() + 2) {}

  std::string_view operator()(std::int64_t row) const { return arrow::util::FromBinaryView(views_[row], buffers_); }

 private:
  const arrow::BinaryViewType::c_type* views_;
  const std::shared_ptr<arrow::Buffer>* buffers_;
};

// Calls `visit` with a function from row to bytes, for strings and binary values in any layout.
template <class Visit>
void with_strings(const arrow::ArrayData& array, const Visit& visit) {
  const arrow::DataType& type = storage_type(*array.type);
  if (arrow::is_binary_like(type.id())) {
    visit(OffsetStrings<std::int32_t>(array));
  } else if (arrow::is_large_binary_like(type.id())) {
    visit(OffsetStrings<std::int64_t>(array));
  } else if (arrow::is_binary_view_like(type.id())) {
    visit(ViewStrings(array));
  } else {
    const std::size_t width = type.byte_width();
    visit([width, bytes = fixed_values(array, width)](std::int64_t row) {
      return std::string_view(bytes + (row * width), width);
    });
  }
}

struct RowRange {
  std::int64_t first;
  std::int64_t count;
};

// The rows of its child that one row of a map, or of a list in any layout, holds.
inline RowRange list_items(const arrow::ArrayData& lists, std::int64_t row) {
  const auto between = [row](auto offsets) { return RowRange{offsets(row), offsets(row + 1) - offsets(row)}; };
  const arrow::DataType& type = storage_type(*lists.type);
  switch (type.id()) {
    case arrow::Type::LARGE_LIST: return between(Values<std::int64_t>(lists));
    case arrow::Type::LIST_VIEW: return {Values<std::int32_t>(lists)(row), Values<std::int32_t>(lists, 2)(row)};
    case arrow::Type::LARGE_LIST_VIEW: return {Values<std::int64_t>(lists)(row), Values<std::int64_t>(lists, 2)(row)};
    case arrow::Type::FIXED_SIZE_LIST: {
      const std::int64_t size = static_cast<const arrow::FixedSizeListType&>(type).list_size();
      return {(lists.offset + row) * size, size};
    }
    default: return between(Values<std::int32_t>(lists));
  }
}

}  // namespace fanfold::table
