#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "table/keys/encoding.h"

namespace fanfold::table {
namespace {

std::string encoded(const std::string& bytes) {
  std::string out(encoding::escaped_size_bound(bytes.size()), '?');
  out.resize(encoding::put_bytes(out.data(), bytes.data(), bytes.size()) - out.data());
  return out;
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

}  // namespace
}  // namespace fanfold::table
