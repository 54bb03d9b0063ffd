#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace fanfold::table {

// Makes a column of one table encode as a key just as the equal values of another table's column do.
class KeyAlignment {
 public:
  // Empty if values of the two types cannot be compared.
  static std::optional<KeyAlignment> between(const std::shared_ptr<arrow::DataType>& from,
                                             const std::shared_ptr<arrow::DataType>& to);

  // The type to encode align()'s results as.
  [[nodiscard]] const std::shared_ptr<arrow::DataType>& type() const { return type_; }
  // A value that the other type cannot hold becomes null, and sets its entry in `has_no_equal`.
  [[nodiscard]] std::shared_ptr<arrow::Array> align(const std::shared_ptr<arrow::Array>& column,
                                                    std::span<char> has_no_equal) const;

 private:
  enum class Way : std::uint8_t { as_it_is, to_nulls, rescale, real_to_integer, integer_to_real, print, parse };

  KeyAlignment(Way way, std::shared_ptr<arrow::DataType> type, std::int64_t nanoseconds = 0)
      : way_(way), type_(std::move(type)), nanoseconds_(nanoseconds) {}

  Way way_;
  std::shared_ptr<arrow::DataType> type_;
  std::int64_t nanoseconds_;  // in a tick of the other type
};

}  // namespace fanfold::table
