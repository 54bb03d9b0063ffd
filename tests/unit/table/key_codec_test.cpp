#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support.h"
#include "table/keys/codec.h"

namespace fanfold::table {
namespace {

// Each is ascending, and ends with its only null.
arrow::ArrayVector ordered_columns() {
  return {
      array_of(arrow::boolean(), "[false, true, null]"),
      array_of(arrow::int64(), "[-9223372036854775808, -1, 0, 9223372036854775807, null]"),
      array_of(arrow::uint64(), "[0, 9223372036854775807, 9223372036854775808, 18446744073709551615, null]"),
      array_of(arrow::float32(), "[-Inf, -1, 0, 1, Inf, NaN, null]"),
      array_of(arrow::decimal128(30, 0), R"(["-99999999999999999999999", "-1", "0", "99999999999999999999999", null])"),
      array_of(arrow::utf8(), R"(["", "\u0000", "\u0001", "a", "a\u0000", "ab", "é", null])"),
  };
}

TEST(KeyCodec, KeysComeBack) {
  for (const auto& column : ordered_columns()) {
    const KeyCodec codec(fields_of({column}));
    EncodedKeys keys;
    codec.encode({&column, 1}, column->length(), keys);
    std::vector<std::string_view> views;
    for (std::int64_t row = 0; row < column->length(); ++row) views.push_back(keys[row]);
    EXPECT_TRUE(codec.decode(views)[0]->Equals(column, arrow::EqualOptions().nans_equal(true))) << column->ToString();
  }
}

TEST(KeyCodec, OrdersEitherWayWithNullsLastWhateverFollows) {
  for (const auto& column : ordered_columns()) {
    const std::size_t null_row = column->length() - 1;
    for (const bool descending : {false, true}) {
      EncodedKeys keys;
      KeyCodec(fields_of({column}), {descending}).encode({&column, 1}, column->length(), keys);
      for (std::size_t row = 1; row <= null_row; ++row) {
        const bool reversed = descending && row != null_row;
        EXPECT_LT(std::string(keys[reversed ? row : row - 1]) + "\xff", keys[reversed ? row - 1 : row]);
        EXPECT_LT(std::string(keys[row - 1]) + "\xff", keys[null_row]);
      }
    }
  }
}

}  // namespace
}  // namespace fanfold::table
