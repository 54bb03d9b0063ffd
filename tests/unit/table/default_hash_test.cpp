#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "support.h"
#include "table/keys/codec.h"
#include "table/keys/encoding.h"
#include "table/keys/hash.h"
#include "table/keys/placement.h"

namespace fanfold::table {
namespace {

using Hashes = std::vector<std::uint64_t>;

EncodedKeys encode(const arrow::ArrayVector& columns) {
  EncodedKeys keys;
  KeyCodec(fields_of(columns)).encode(columns, columns[0]->length(), keys);
  return keys;
}

Hashes hashes_of(const arrow::ArrayVector& columns) {
  const EncodedKeys keys = encode(columns);
  Hashes hashes;
  for (std::int64_t row = 0; row < columns[0]->length(); ++row) {
    const std::string_view key = keys[row];
    hashes.push_back(hash_key(key.data(), key.size()));
  }
  return hashes;
}

Hashes hashes_of(const std::shared_ptr<arrow::DataType>& type, std::string_view json) {
  return hashes_of({array_of(type, json)});
}

// Users' files are laid out by these values. If this test fails, the code is wrong: never update them.
TEST(DefaultHash, NeverChanges) {
  using namespace arrow;
  for (const auto& type : {int8(), int16(), int32(), int64(), uint8(), uint16(), uint32(), uint64(), date32(),
                           timestamp(TimeUnit::NANO, "UTC")}) {
    EXPECT_EQ(hashes_of(type, "[0, 1, null]"), (Hashes{0xfafd334baeb6dadd, 0x08af763ce47be9ec, 0xa777c246c2c6b443}));
  }
  EXPECT_EQ(hashes_of(boolean(), "[false, true, null]"), hashes_of(int64(), "[0, 1, null]"));
  EXPECT_EQ(hashes_of(null(), "[null]"), Hashes{0xa777c246c2c6b443});
  EXPECT_EQ(hashes_of(int8(), "[-1]"), Hashes{0x52109eb8e870ad2f});
  EXPECT_EQ(hashes_of(uint64(), "[18446744073709551615]"), Hashes{0x8cf8d67ccf279c7c});
  for (const auto& type : {float16(), float32(), float64()}) {
    EXPECT_EQ(hashes_of(type, "[1.0, -1.5, NaN]"),
              (Hashes{0x443c072a21362218, 0x2680d5729f4a4990, 0x8d20cfa8add1946a}));
    EXPECT_EQ(hashes_of(type, "[0.0, -0.0]"), Hashes(2, 0xfafd334baeb6dadd));
  }
  EXPECT_EQ(hashes_of(decimal64(9, 2), R"(["-0.01"])"), Hashes{0x52109eb8e870ad2f});
  EXPECT_EQ(hashes_of(decimal128(9, 2), R"(["-0.01", null])"), (Hashes{0xf37fd4a4312afb35, 0x63dd091d600a1a0f}));
  EXPECT_EQ(hashes_of(decimal256(9, 2), R"(["-0.01"])"), Hashes{0x1a096e798bdf0bf5});
  for (const auto& type : {utf8(), large_binary(), utf8_view()}) {
    EXPECT_EQ(hashes_of(type, R"([null, "", "tea", "\u0000\u0001\u0002"])"),
              (Hashes{0xf3a6488b256d848f, 0x9d0390ba395a076c, 0x725ad913443a8d15, 0x381c5a1badf459ea}));
    EXPECT_EQ(hashes_of(type, R"(["sixsix", "fourteen bytes", "fifteen letters"])"),
              (Hashes{0x4f4711fea5112573, 0x4832bbc21c2c5fa6, 0x670ae8e172b1da54}));
    EXPECT_EQ(hashes_of(type, R"(["long enough to have several words in its middle"])"), Hashes{0xadd11ab62b421600});
  }
  EXPECT_EQ(hashes_of({array_of(int32(), "[3]"), array_of(utf8(), R"(["green tea"])")}), Hashes{0x1995ce78bce95264});

  const arrow::ArrayVector keys{array_of(int64(), "[0, 1, -1, null]")};
  std::vector<std::uint32_t> partitions(4);
  Placement(HashMode::fanfold, fields_of(keys), 64).place(keys, encode(keys), partitions);
  EXPECT_EQ(partitions, (std::vector<std::uint32_t>{62, 2, 20, 41}));
}

std::string word_part(std::uint64_t word) {
  std::string part(9, encoding::kPresent);
  encoding::put_word(&part[1], word);
  return part;
}

std::string integer_part(std::int64_t value) { return word_part(encoding::word_of_signed(value)); }

// How many standard deviations the chi-squared statistic lies above its mean. Each partition is split again by the
// hash's low bits, as grouping does.
double unevenness(const Hashes& hashes, std::uint32_t partitions) {
  constexpr std::size_t kGroups = 16;
  std::vector<int> counts(partitions * kGroups);
  for (const std::uint64_t hash : hashes) ++counts[(partition_of(hash, partitions) * kGroups) + (hash % kGroups)];
  const auto cells = static_cast<double>(counts.size());
  const double expected = static_cast<double>(hashes.size()) / cells;
  double statistic = 0;
  for (const int count : counts) statistic += (count - expected) * (count - expected) / expected;
  return (statistic - (cells - 1)) / std::sqrt(2 * (cells - 1));
}

TEST(DefaultHash, SpreadsRegularKeysOverPartitionsAndWithinThem) {
  constexpr std::uint64_t kZeroesTheProduct = __builtin_bswap64(0xbb67ae8584caa73bU);
  const std::vector<std::function<std::string(std::int64_t)>> families{
      integer_part,
      [](std::int64_t at) { return integer_part(at * -1000); },
      [](std::int64_t at) { return integer_part(at << 40); },
      [](std::int64_t at) { return word_part(encoding::word_of_real(static_cast<double>(at))); },
      [](std::int64_t at) { return text("\1{}", at) + '\0'; },
      [](std::int64_t at) { return text("\1customer/{:08}/orders", at) + '\0'; },
      [](std::int64_t at) { return integer_part(at % 100) + integer_part(at / 100); },
      [](std::int64_t at) { return integer_part(at) + integer_part(at); },
      [](std::int64_t at) { return integer_part(at << 8) + word_part(kZeroesTheProduct); },
      [](std::int64_t at) { return integer_part(at << 8) + word_part(~kZeroesTheProduct); },
  };
  for (std::size_t family = 0; family < families.size(); ++family) {
    Hashes hashes;
    for (std::int64_t at = 0; at < 50'000; ++at) {
      const std::string key = families[family](at);
      hashes.push_back(hash_key(key.data(), key.size()));
    }
    for (const std::uint32_t partitions : {3, 64, 257}) {
      EXPECT_LT(unevenness(hashes, partitions), 5) << "family " << family << " in " << partitions;
    }
  }
}

TEST(DefaultHash, DependsOnEveryByte) {
  for (std::size_t size = 1; size <= 40; ++size) {
    const std::string key(size, 'k');
    for (std::size_t at = 0; at < size; ++at) {
      std::string other = key;
      other[at] = 'j';
      EXPECT_NE(hash_key(key.data(), size), hash_key(other.data(), size)) << at << " of " << size;
    }
  }
}

}  // namespace
}  // namespace fanfold::table
