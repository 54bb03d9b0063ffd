#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "shuffle/extent_reader.h"
#include "shuffle/grouper.h"
#include "support.h"

namespace fanfold::shuffle {
namespace {

using RowsByKey = std::map<std::string, std::vector<std::uint64_t>>;

RowsByKey shuffle_and_group(const std::vector<std::string>& keys, std::size_t width, std::uint32_t partitions) {
  RowsByKey found;
  run_ranks(1, [&](net::Transport& transport) {
    Shuffler shuffler(transport, plan_for(width, partitions));
    insert_all(shuffler, transport, keys, 7001);

    Grouper grouper;
    ExtentReader reader(numbered_layout(width));
    for (std::uint32_t partition = 0; partition < partitions; ++partition) {
      reader.open(shuffler.store().extents(partition));
      for (const Group& group : grouper.group(reader.next(0, 0), numbered_layout(width))) {
        const auto [entry, is_new] = found.try_emplace(std::string(group.key));
        EXPECT_TRUE(is_new);
        for (const Record record : group.records) entry->second.push_back(table::load_word(record));
      }
    }
  });
  return found;
}

void expect_plain_model(const std::vector<std::string>& keys, std::size_t width, std::uint32_t partitions) {
  RowsByKey expected;
  for (std::size_t row = 0; row < keys.size(); ++row) expected[keys[row]].push_back(row);
  EXPECT_TRUE(shuffle_and_group(keys, width, partitions) == expected) << width << " bytes, " << partitions << " parts";
}

// They differ only in their middles.
std::vector<std::string> random_keys(std::size_t rows, unsigned distinct, std::size_t width) {
  std::mt19937 random(1);
  std::vector<std::string> keys;
  while (keys.size() < rows) {
    const std::string digits = std::to_string(random() % distinct);
    std::string key(width == table::kVariableWidth ? digits.size() + (random() % 3 * 11) : width, '-');
    keys.push_back(key.replace((key.size() - digits.size()) / 2, digits.size(), digits));
  }
  return keys;
}

TEST(Grouping, MatchesAPlainModelAtEveryKeyWidth) {
  for (const std::size_t width : std::vector<std::size_t>{4, 8, 9, 16, 17, 40, table::kVariableWidth}) {
    for (const std::uint32_t partitions : {1, 3, 257}) {
      expect_plain_model(random_keys(20'000, 5000, width), width, partitions);
    }
  }
}

TEST(Grouping, KeepsInputOrderAcrossTheSlicesOfAHugePartition) {
  std::vector<std::string> keys = random_keys(1'200'000, 50, 9);
  keys.back() = "only-last";
  expect_plain_model(keys, 9, 1);
}

TEST(Grouping, FindsNoGroupsInNoRows) { expect_plain_model({}, 9, 4); }

TEST(Grouping, PartitionCountGrowsWithTheBytesUpToALimit) {
  const RecordLayout layout{.head_bytes = 40, .key_width = 9};
  EXPECT_EQ(cache_sized_partitions(0, layout), 1);
  EXPECT_LT(cache_sized_partitions(1'000'000, layout), cache_sized_partitions(10'000'000, layout));
  EXPECT_EQ(cache_sized_partitions(100'000'000, layout), 1024);
  EXPECT_EQ(cache_sized_partitions(1'000'000'000'000, layout), 16'384);
}

}  // namespace
}  // namespace fanfold::shuffle
