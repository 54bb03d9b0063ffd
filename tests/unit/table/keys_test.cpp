#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "table/keys/encoding.h"
#include "table/keys/hash.h"

namespace fanfold::table {
namespace {

std::string encoded(const std::string& bytes) {
  std::string out(encoding::escaped_size_bound(bytes.size()), '?');
  out.resize(encoding::put_bytes(out.data(), bytes.data(), bytes.size()) - out.data());
  return out;
}

std::uint64_t hash_of_integer(std::int64_t value) {
  std::array<char, 9> key{encoding::kPresent};
  encoding::put_word(&key[1], encoding::word_of_signed(value));
  return hash_key(key.data(), key.size());
}

TEST(KeyEncoding, DoublesKeepTheirOrderAndComeBack) {
  constexpr double kTiny = std::numeric_limits<double>::denorm_min();
  const std::vector<double> ascending{-HUGE_VAL, -1e300, -1, -kTiny, 0, kTiny, 1, 1e300, HUGE_VAL};
  for (std::size_t at = 0; at < ascending.size(); ++at) {
    const std::uint64_t word = encoding::word_of_real(ascending[at]);
    EXPECT_EQ(encoding::real_of_word(word), ascending[at]);
    EXPECT_LT(word, encoding::word_of_real(at + 1 < ascending.size() ? ascending[at + 1] : NAN));
  }
  EXPECT_EQ(encoding::word_of_real(-0.0), encoding::word_of_real(0.0));
  EXPECT_EQ(encoding::word_of_real(-std::nan("7")), encoding::word_of_real(NAN));
}

TEST(KeyEncoding, StringsKeepTheirOrderWhateverFollowsAndComeBack) {
  constexpr std::array kBytes{'\0', '\1', '\2', 'a', 'a', 'a', 'a', 'a', 'a', '\xff'};
  std::mt19937 random(3);
  std::vector<std::string> strings(3000);
  for (std::string& string : strings) {
    for (std::size_t left = random() % 20; left > 0; --left) string += kBytes[random() % kBytes.size()];
  }
  std::ranges::sort(strings);
  strings.erase(std::unique(strings.begin(), strings.end()), strings.end());
  for (std::size_t at = 1; at < strings.size(); ++at) {
    const std::string key = encoded(strings[at]);
    EXPECT_LT(encoded(strings[at - 1]) + "\xff", key);
    const char* in = key.data();
    std::string decoded;
    encoding::get_bytes(in, decoded);
    EXPECT_EQ(decoded, strings[at]);
    EXPECT_EQ(in, key.data() + key.size());
  }
}

TEST(KeyHash, SpreadsRegularKeysOverPartitionsAndWithinThem) {
  constexpr int kCells = 32;
  constexpr int kPerCell = 100;
  for (const std::int64_t stride : {std::int64_t{1}, std::int64_t{1000}, std::int64_t{1} << 32}) {
    std::vector<int> counts(kCells * kCells);
    for (std::int64_t key = 0; key < kCells * kCells * kPerCell; ++key) {
      const std::uint64_t hash = hash_of_integer(key * stride);
      ++counts[(partition_of(hash, kCells) * kCells) + (hash % kCells)];
    }
    EXPECT_GT(std::ranges::min(counts), kPerCell / 2) << stride;
    EXPECT_LT(std::ranges::max(counts), kPerCell * 3 / 2) << stride;
  }
}

TEST(KeyHash, DependsOnEveryByte) {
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
