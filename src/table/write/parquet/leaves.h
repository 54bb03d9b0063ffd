#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

// Arrow's columns as Parquet sees them: a flat column of values for each leaf of a nested type.
namespace fanfold::table {

// In Parquet's order, and cut to the stretch that `column` refers to.
arrow::ArrayVector leaves_of(const std::shared_ptr<arrow::Array>& column);

// About the memory that its values take. It depends on them alone, not on how their buffers were allocated.
std::uint64_t logical_bytes(const arrow::Array& column);

// One leaf's values in a row group, as bytes.
class LeafValues {
 public:
  void append(std::shared_ptr<arrow::Array> chunk);

  [[nodiscard]] const arrow::DataType& type() const;
  [[nodiscard]] std::int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  // Empty for a null. A boolean gives the byte that holds its bit.
  [[nodiscard]] std::optional<std::string_view> at(std::int64_t index) const;
  // Those that are not null, among `count` from `first` on.
  [[nodiscard]] std::vector<std::string_view> stretch(std::int64_t first, std::int64_t count) const;

 private:
  [[nodiscard]] std::size_t chunk_of(std::int64_t index) const;
  [[nodiscard]] std::optional<std::string_view> at(std::size_t chunk, std::int64_t index) const;

  arrow::ArrayVector chunks_;
  std::vector<std::int64_t> ends_;
  int bit_width_ = 0;  // 0 if it varies
};

}  // namespace fanfold::table
