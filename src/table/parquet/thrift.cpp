#include "table/parquet/thrift.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::table {

ThriftReader::ThriftReader(const ByteReader& file, std::int64_t begin, std::int64_t end, std::int64_t window_bytes)
    : file_(file), position_(begin), end_(std::min(end, file.bytes().size)), window_bytes_(window_bytes) {}

void ThriftReader::malformed() const {
  fail<InputError>("{}: its Parquet metadata is damaged near byte {}", file_.bytes().failure(), position_);
}

std::uint8_t ThriftReader::read_byte() {
  if (position_ < 0 || position_ >= end_) malformed();
  if (!window_ || position_ >= window_begin_ + window_->size()) {
    window_ = file_.read(position_, std::min(window_bytes_, end_ - position_));
    window_begin_ = position_;
  }
  return window_->data()[position_++ - window_begin_];
}

std::uint64_t ThriftReader::read_varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = read_byte();
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) return value;
  }
  malformed();
}

std::int64_t ThriftReader::read_integer() {
  const std::uint64_t zigzag = read_varint();
  return static_cast<std::int64_t>((zigzag >> 1U) ^ -(zigzag & 1U));
}

ThriftReader::ListHeader ThriftReader::read_list_header() {
  const unsigned byte = read_byte();
  const std::uint64_t size = byte >> 4U == 15 ? read_varint() : byte >> 4U;
  if (size > static_cast<std::uint64_t>(end_ - position_)) malformed();
  return {static_cast<std::int64_t>(size), static_cast<Type>(byte & 15U)};
}

std::int64_t ThriftReader::read_list_of_structs() {
  const auto [size, type] = read_list_header();
  if (size > 0 && type != structure) malformed();
  return size;
}

void ThriftReader::read_struct(FunctionRef<bool(int id, Type type)> read_field) {
  std::int16_t id = 0;
  for (unsigned byte = read_byte(); (byte & 15U) != stop; byte = read_byte()) {
    id = static_cast<std::int16_t>(byte >> 4U == 0 ? read_integer() : id + static_cast<int>(byte >> 4U));
    if (const auto type = static_cast<Type>(byte & 15U); !read_field(id, type)) skip(type);
  }
}

void ThriftReader::skip_bytes(std::uint64_t count) {
  if (count > static_cast<std::uint64_t>(end_ - position_)) malformed();
  position_ += static_cast<std::int64_t>(count);
}

// A boolean field has its value in its type, but a boolean element takes a byte.
void ThriftReader::skip_element(Type type) { skip(type == yes || type == no ? i8 : type); }

void ThriftReader::skip(Type type) {
  constexpr int kDeepest = 64;
  if (++depth_ > kDeepest) malformed();
  switch (type) {
    case yes:
    case no: break;
    case i8: skip_bytes(1); break;
    case i16:
    case i32:
    case i64: read_varint(); break;
    case real: skip_bytes(8); break;
    case binary: skip_bytes(read_varint()); break;
    case list:
    case set:
      for (auto [left, element] = read_list_header(); left > 0; --left) skip_element(element);
      break;
    case map: {
      std::uint64_t left = read_varint();
      for (const unsigned types = left == 0 ? 0 : read_byte(); left > 0; --left) {
        skip_element(static_cast<Type>(types >> 4U));
        skip_element(static_cast<Type>(types & 15U));
      }
      break;
    }
    case structure: read_struct([](int /*id*/, Type /*type*/) { return false; }); break;
    default: malformed();
  }
  --depth_;
}

}  // namespace fanfold::table
