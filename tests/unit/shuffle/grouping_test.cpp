#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "shuffle/grouper.h"
#include "shuffle/partitioner.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {
namespace {

using RowsByKey = std::map<std::string, std::vector<std::uint64_t>>;

table::EncodedKeys pack(std::span<const std::string> keys, std::size_t width) {
  table::EncodedKeys packed{.width = width};
  for (const std::string& key : keys) {
    packed.starts.push_back(packed.bytes.size());
    packed.bytes.insert(packed.bytes.end(), key.begin(), key.end());
    packed.ends.push_back(packed.bytes.size());
  }
  return packed;
}

// Each row's payload is its number. The batches go in from several threads, last first.
RowsByKey shuffle_and_group(const std::vector<std::string>& keys, std::size_t width, std::uint32_t partitions) {
  constexpr std::size_t kBatch = 7001;
  std::vector<std::uint64_t> numbers(keys.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  RowsByKey found;
  run_with_threads(4, [&] {
    Partitioner partitioner({.words = 1, .key_width = width}, partitions);
    const std::size_t batches = (keys.size() + kBatch - 1) / kBatch;
    parallel_for(static_cast<std::int64_t>(batches), [&](std::size_t turn) {
      const std::size_t first = (batches - 1 - turn) * kBatch;
      const std::size_t rows = std::min(kBatch, keys.size() - first);
      const void* payload = &numbers[first];
      partitioner.insert({static_cast<std::int64_t>(first),
                          rows,
                          {&payload, 1},
                          pack(std::span(keys).subspan(first, rows), width),
                          {}});
    });
    partitioner.finish_input();

    Grouper grouper;
    for (std::uint32_t partition = 0; partition < partitions; ++partition) {
      const std::vector<shuffle::Run> runs = partitioner.runs(partition);
      for (const Group& group : grouper.group(runs, partitioner.layout())) {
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
  const RecordLayout layout{.words = 5, .key_width = 9};
  EXPECT_EQ(cache_sized_partitions(0, layout), 1);
  EXPECT_LT(cache_sized_partitions(1'000'000, layout), cache_sized_partitions(10'000'000, layout));
  EXPECT_EQ(cache_sized_partitions(10'000'000'000, layout), 1024);
}

}  // namespace
}  // namespace fanfold::shuffle
