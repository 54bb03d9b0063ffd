#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "table/keys/encoded_keys.h"

namespace fanfold::table {

// Converts between some columns and the keys that encoding.h describes. Any thread may use it.
class KeyCodec {
 public:
  // Throws InputError for a column whose values have no order, such as a list.
  // `descending` is empty or has an entry for each field. Nulls come last either way. decode() needs it all false.
  explicit KeyCodec(arrow::FieldVector fields, std::vector<bool> descending = {});

  [[nodiscard]] const arrow::FieldVector& fields() const { return fields_; }
  // Of every key, in bytes, or kVariableWidth.
  [[nodiscard]] std::size_t width() const { return width_; }

  // `columns` have the fields' types.
  void encode(std::span<const std::shared_ptr<arrow::Array>> columns, std::size_t rows, EncodedKeys& keys) const;
  [[nodiscard]] arrow::ArrayVector decode(std::span<const std::string_view> keys) const;
  // Whether decode() would stay within these bytes.
  [[nodiscard]] bool is_whole(std::string_view key) const;
  // For messages: "store=3, item=tea".
  [[nodiscard]] std::string describe(std::string_view key) const;

 private:
  arrow::FieldVector fields_;
  std::vector<bool> descending_;
  std::vector<std::size_t> part_widths_;
  std::size_t width_ = 0;
};

}  // namespace fanfold::table
