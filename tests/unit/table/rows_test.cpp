#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/extension/uuid.h>
#include <arrow/extension_type.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "support.h"
#include "table/rows/row_codec.h"

namespace fanfold::table {
namespace {

// Each head and tail is an allocation of its exact size, so that AddressSanitizer sees any stray byte.
struct Packed {
  bool operator==(const Packed&) const = default;

  std::vector<std::vector<char>> heads;
  std::vector<std::vector<char>> tails;
};

template <class Pointer>
std::vector<Pointer> pointers_to(auto& blocks) {
  std::vector<Pointer> pointers;
  for (auto& block : blocks) pointers.push_back(block.data());
  return pointers;
}

Packed pack(const arrow::ArrayVector& columns, char litter = 0) {
  const RowCodec codec(fields_of(columns));
  const std::size_t rows = columns[0]->length();
  RowPacker packer(codec);
  packer.begin(columns, rows);
  Packed packed{{rows, std::vector(codec.head_bytes(), litter)}};
  for (const std::size_t size : packer.tail_sizes()) packed.tails.emplace_back(size, litter);
  const auto heads = pointers_to<char*>(packed.heads);
  auto tails = pointers_to<char*>(packed.tails);
  for (std::size_t first = 0; first < rows; first += 3) {
    const std::size_t count = std::min<std::size_t>(3, rows - first);
    packer.write(first, std::span(heads).subspan(first, count),
                 codec.has_tail() ? std::span(tails).subspan(first, count) : std::span<char*>());
  }
  return packed;
}

arrow::ArrayVector round_trip(const arrow::ArrayVector& columns) {
  const Packed packed = pack(columns);
  const RowCodec codec(fields_of(columns));
  for (std::size_t row = 0; row < packed.tails.size(); ++row) {
    const std::string_view tail(packed.tails[row].data(), packed.tails[row].size());
    EXPECT_TRUE(codec.is_whole(packed.heads[row].data(), tail));
    for (std::size_t cut = 0; cut < std::min<std::size_t>(tail.size(), 200); ++cut) {
      EXPECT_FALSE(codec.is_whole(packed.heads[row].data(), tail.substr(0, cut)));
    }
  }
  return codec.unpack(pointers_to<const char*>(packed.heads), pointers_to<const char*>(packed.tails));
}

void expect_round_trip(const arrow::ArrayVector& columns) {
  const arrow::ArrayVector unpacked = round_trip(columns);
  ASSERT_EQ(unpacked.size(), columns.size());
  for (std::size_t at = 0; at < columns.size(); ++at) {
    SCOPED_TRACE(columns[at]->type()->ToString());
    ASSERT_EQ(unpacked[at]->ValidateFull().ToString(), "OK");
    EXPECT_TRUE(unpacked[at]->Equals(columns[at])) << unpacked[at]->ToString();
    if (columns[at]->null_count() == 0) {
      EXPECT_EQ(unpacked[at]->null_bitmap(), nullptr);
    }
  }
  EXPECT_EQ(pack(columns, 'x'), pack(unpacked, 'y'));
}

// Four rows of every layout.
arrow::ArrayVector samples() {
  using namespace arrow;
  const std::string wide = '"' + std::string(70, 'w') + '"';
  const FieldVector members{field("n", int16()), field("s", utf8())};
  const std::string choices = R"([[5, 1], [2, "two"], [5, null], [2, "more than twelve bytes"]])";
  ArrayVector arrays{
      array_of(null(), "[null, null, null, null]"),
      array_of(boolean(), "[true, null, false, true]"),
      array_of(decimal128(30, 2), R"(["1.25", null, "-1234567890123456789012345.67", "0.00"])"),
      array_of(decimal256(50, 0), R"(["1", "-1", null, "12345678901234567890123456789012345678901234567890"])"),
      array_of(month_day_nano_interval(), "[[1, 2, 3], null, [-1, -2, -3], [0, 0, 0]]"),
      array_of(fixed_size_binary(0), R"(["", null, "", ""])"),
      array_of(fixed_size_binary(3), R"(["abc", null, "def", "ghi"])"),
      array_of(fixed_size_binary(70), text("[{0}, null, {0}, {0}]", wide)),
      ExtensionType::WrapArray(extension::uuid(),
                               array_of(fixed_size_binary(16), R"([null, "0123456789abcdef", null, null])")),
      array_of(list(boolean()), "[[true, null, false], null, [], [null, null, true]]"),
      array_of(list(null()), "[[null], null, [], [null, null]]"),
      array_of(list(list(utf8_view())), R"([[["a", null], null, []], null, [["more than twelve bytes"]], []])"),
      array_of(fixed_size_list(int32(), 2), "[[1, 2], null, [null, 4], [5, 6]]"),
      array_of(fixed_size_list(int32(), 0), "[[], null, [], []]"),
      array_of(map(utf8(), list(int8())), R"([[["a", [1]], ["b", null]], null, [], [["c", []]]])"),
      array_of(struct_({}), "[{}, null, {}, {}]"),
      array_of(struct_(members), R"([[1, "a"], null, [null, "c"], [4, null]])"),
      array_of(list(struct_(members)), R"([[[1, "a"], [2, "b"], null, [null, "c"]], null, [], [null]])"),
      array_of(sparse_union(members, {5, 2}), choices),
      array_of(dense_union(members, {5, 2}), choices),
      array_of(struct_({field("d", dense_union(members, {5, 2})), field("s", sparse_union(members, {5, 2}))}),
               R"([[[2, "a"], [5, 1]], null, [[5, 7], [2, null]], null])"),
  };
  for (const auto& type : {int8(), uint16(), float32(), int64(), timestamp(TimeUnit::NANO, "UTC")}) {
    arrays.push_back(array_of(type, "[1, null, 0, 127]"));
  }
  for (const auto& type : {utf8(), binary(), large_utf8(), large_binary(), utf8_view(), binary_view()}) {
    arrays.push_back(array_of(type, R"(["a", null, "", "more than twelve bytes"])"));
  }
  for (const auto& type : {list(float64()), large_list(float64()), list_view(float64()), large_list_view(float64())}) {
    arrays.push_back(array_of(type, "[[1, 2, 3], null, [], [null, 5, null, null, 8]]"));
  }
  return arrays;
}

TEST(RowCodec, EverySliceOfEveryLayoutComesBack) {
  for (std::int64_t first = 0; first < 4; ++first) {
    for (std::int64_t rows = 0; first + rows <= 4; ++rows) {
      arrow::ArrayVector together;
      for (const auto& array : samples()) {
        together.push_back(array->Slice(first, rows));
        expect_round_trip({together.back()});
      }
      expect_round_trip(together);
    }
  }
}

TEST(RowCodec, ALongBatchComesBackWithItsOneLateNull) {
  std::string json = "[0";
  for (int row = 1; row < 1000; ++row) json += row == 700 ? ", null" : text(", {}", row);
  expect_round_trip({array_of(arrow::int16(), json + ']'), array_of(arrow::float64(), json + ']')});
}

TEST(RowCodec, StringsOfEveryLengthComeBack) {
  std::string letters;
  for (int at = 0; at < 17000; ++at) letters += static_cast<char>('a' + (at % 23));
  std::string json = text(R"(["{}", "{}")", letters.substr(0, 16383), letters.substr(0, 16384));
  for (std::size_t size = 0; size < 140; ++size) json += text(R"(, "{}")", letters.substr(size, size));
  json += ']';
  expect_round_trip({array_of(arrow::utf8(), json), array_of(arrow::binary_view(), json)});
}

TEST(RowCodec, KeepsTheBitsOfNaNsAndZeros) {
  const auto bits = array_of(arrow::uint64(), "[9223372036854775808, 9218868437227405313, 18444492273895866375]");
  const auto unpacked = round_trip({checked(bits->View(arrow::float64()))});
  EXPECT_TRUE(checked(unpacked[0]->View(arrow::uint64()))->Equals(bits));
}

TEST(RowCodec, IgnoresWhatLiesUnderANull) {
  for (const auto& array : samples()) {
    if (array->null_bitmap() == nullptr) continue;
    const auto hidden = array->Slice(2, 2)->data()->Copy();
    hidden->buffers[0] = checked(arrow::AllocateEmptyBitmap(4));
    hidden->null_count = 2;
    EXPECT_EQ(pack({arrow::MakeArray(hidden)}), pack({checked(arrow::MakeArrayOfNull(array->type(), 2))}))
        << array->type()->ToString();
  }
}

TEST(RowCodec, LeavesNoNullInARequiredMemberOfANullStruct) {
  const auto type = arrow::struct_({arrow::field("required", arrow::utf8(), false)});
  EXPECT_EQ(round_trip({array_of(type, R"([null, ["a"]])")})[0]->data()->child_data[0]->GetNullCount(), 0);
}

TEST(RowCodec, RowsAreCompact) {
  const Packed packed = pack({array_of(arrow::int64(), "[1]"), array_of(arrow::utf8(), R"(["nine long"])")});
  EXPECT_EQ(packed.heads[0].size(), 1 + 8);
  EXPECT_EQ(packed.tails[0].size(), 1 + 9);
  EXPECT_EQ(RowCodec({}).head_bytes(), 0);
  EXPECT_FALSE(RowCodec({arrow::field("x", arrow::float64())}).has_tail());
}

TEST(RowCodec, NamesAColumnThatItCannotHold) {
  const auto tags = arrow::field("tags", arrow::list(arrow::dictionary(arrow::int8(), arrow::utf8())));
  EXPECT_TRUE(refusal([&] { RowCodec({tags}); }).starts_with("column `tags` is of type list<"));
}

}  // namespace
}  // namespace fanfold::table
