#include "shuffle/key_sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "base/parallel.h"

namespace fanfold::shuffle {
namespace {

void expect_stable_sort(const std::vector<std::string>& keys, KeySorter& sorter) {
  std::vector<const std::string*> items;
  items.reserve(keys.size());
  for (const std::string& key : keys) items.push_back(&key);
  std::vector<const std::string*> expected = items;
  const auto key_of = [](const std::string* key) { return std::string_view(*key); };
  std::ranges::stable_sort(expected, {}, key_of);
  run_with_threads(4, [&] { sorter.sort(std::span(items), key_of); });
  EXPECT_TRUE(items == expected) << keys.size() << " keys like " << keys.front();
}

TEST(KeySorter, MatchesAStableSortWhereverKeysDiffer) {
  std::mt19937 random(2);
  KeySorter sorter;
  for (const std::size_t count : {1, 2, 100, 70'000}) {
    for (const unsigned distinct : {1U, 3U, 1'000'000U}) {
      for (const char* gap : {"", "\xff a stretch that no prefix can see past "}) {
        std::vector<std::string> keys(count, "shared start ");
        for (std::string& key : keys) {
          key += std::to_string(random() % distinct % 2) + gap + std::to_string(random() % distinct) + '\0';
        }
        expect_stable_sort(keys, sorter);
      }
    }
  }
}

}  // namespace
}  // namespace fanfold::shuffle
