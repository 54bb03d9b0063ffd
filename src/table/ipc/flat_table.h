#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace fanfold::table {

// A table in a FlatBuffer, the encoding of Arrow's metadata, for the few facts that Arrow's reader keeps to itself.
// Fields go by their numbers in the schema. Throws InputError, starting with `failure`, rather than read out of bounds.
class FlatTable {
 public:
  struct Vector {
    std::int64_t begin = 0;
    std::int64_t size = 0;  // in elements
  };

  // The root. Both arguments must outlive the table.
  FlatTable(std::string_view bytes, const std::string& failure)
      : bytes_(bytes), failure_(&failure), position_(follow(0)) {}

  [[nodiscard]] std::int64_t position() const { return position_; }

  template <class Value>
  [[nodiscard]] Value at(std::int64_t position) const {
    if (position < 0 || position + std::int64_t{sizeof(Value)} > std::ssize(bytes_)) malformed();
    Value value;
    std::memcpy(&value, bytes_.data() + position, sizeof value);
    return value;
  }

  // Where a field is, or 0 if it is absent.
  [[nodiscard]] std::int64_t find(int field) const {
    const std::int64_t layout = position_ - at<std::int32_t>(position_);
    const int slot = 4 + (2 * field);
    const int offset = slot < at<std::uint16_t>(layout) ? at<std::uint16_t>(layout + slot) : 0;
    return offset == 0 ? 0 : position_ + offset;
  }

  template <class Value>
  [[nodiscard]] Value scalar(int field) const {
    return find(field) == 0 ? Value{} : at<Value>(find(field));
  }

  [[nodiscard]] FlatTable table(int field) const {
    if (find(field) == 0) malformed();
    FlatTable inner = *this;
    inner.position_ = follow(find(field));
    return inner;
  }

  [[nodiscard]] Vector vector(int field) const {
    if (find(field) == 0) return {};
    const std::int64_t start = follow(find(field));
    return {start + 4, at<std::uint32_t>(start)};
  }

  [[noreturn]] void malformed() const { fail<InputError>("{}: its Arrow metadata is damaged", *failure_); }

 private:
  [[nodiscard]] std::int64_t follow(std::int64_t position) const { return position + at<std::uint32_t>(position); }

  std::string_view bytes_;
  const std::string* failure_;
  std::int64_t position_;
};

}  // namespace fanfold::table
