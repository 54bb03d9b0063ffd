#include "shuffle/key_sorter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "base/parallel.h"

namespace fanfold::shuffle {
namespace {

void expect_stable_sort(const std::vector<std::string>& keys, std::size_t width) {
  const SortKey key{{.key_width = width}, SortKey::Field::key};
  std::string bytes;
  for (const std::string& each : keys) {
    const auto size = static_cast<RecordLayout::Size>(each.size());
    bytes.append(reinterpret_cast<const char*>(&size), RecordLayout::prefix_bytes(width)).append(each);
  }
  std::vector<Record> records{bytes.data()};
  while (records.size() < keys.size()) records.push_back(key.layout.next(records.back()));
  std::vector<Record> expected = records;
  std::ranges::stable_sort(expected, {}, [&](Record record) { return key.of(record); });

  run_with_threads(4, [&] {
    KeySorter sorter;
    const shuffle::Run all{bytes.data(), keys.size()};
    EXPECT_TRUE(std::ranges::equal(sorter.sorted({&all, 1}, key), expected)) << keys.size() << " like " << keys.front();
    sorter.sort(records, key);
    EXPECT_TRUE(records == expected) << keys.size() << " like " << keys.front();
  });
}

TEST(KeySorter, MatchesAStableSortWhereverStringsDiffer) {
  std::mt19937 random(2);
  for (const std::size_t count : {1, 2, 100, 70'000}) {
    for (const unsigned distinct : {1U, 3U, 1'000'000U}) {
      for (const char* gap : {"", "\xff a stretch that no word can see past "}) {
        for (const char* start : {"", "shared start "}) {
          std::vector<std::string> keys(count, start);
          for (std::string& key : keys) {
            key += std::to_string(random() % distinct % 2) + gap + std::to_string(random() % distinct) + '\0';
          }
          expect_stable_sort(keys, table::kVariableWidth);
        }
      }
    }
  }
}

TEST(KeySorter, MatchesAStableSortWhicheverBitsOfFixedKeysDiffer) {
  std::mt19937 random(3);
  for (const std::size_t width : {1, 8, 9, 10, 18}) {
    for (int trial = 0; trial < 20; ++trial) {
      std::string varying(width, 0);
      for (int turn = 0; turn <= trial % 5; ++turn) varying[random() % width] = static_cast<char>(random());
      std::vector<std::string> keys(trial == 0 ? 70'000 : 1 + (random() % 3000), varying);
      for (std::string& key : keys) {
        for (char& byte : key) byte = static_cast<char>(byte & random());
      }
      expect_stable_sort(keys, width);
    }
  }
}

TEST(KeySorter, SortsKeysThatPartOneAtATime) {
  std::vector<std::string> keys;
  for (std::size_t length = 0; length < 3000; ++length) keys.push_back(std::string(length, 'a') + 'b' + '\0');
  expect_stable_sort(keys, table::kVariableWidth);
}

}  // namespace
}  // namespace fanfold::shuffle
