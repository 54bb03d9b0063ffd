#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <random>

#include "shuffle/partition_reader.h"
#include "support.h"

namespace fanfold::shuffle {
namespace {

using Rows = std::vector<std::uint64_t>;

// Half are one key, and a few are longer than the smallest memory limit.
std::vector<std::string> awkward_keys(std::size_t rows, std::mt19937& random) {
  std::vector<std::string> keys;
  while (keys.size() < rows) {
    const std::size_t padding = random() % 2000 == 0 ? 20'000 : random() % 3;
    keys.push_back((random() % 2 == 0 ? "hot" : std::string(padding, '-') + std::to_string(random() % 500)) + '\0');
  }
  return keys;
}

Rows read_rows(PartitionReader& reader, std::vector<Extent> extents) {
  Rows rows;
  reader.open(std::move(extents));
  for (auto records = reader.peek(); !records.empty(); reader.skip(records.size()), records = reader.peek()) {
    for (const Record record : records) rows.push_back(table::load_word(record));
  }
  return rows;
}

std::size_t open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

TEST(Shuffler, MatchesAPlainModelForAnyRanksAndMemory) {
  std::mt19937 random(4);
  std::atomic<std::int64_t> runs_merged = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const int ranks = 1 + (trial % 5);
    const std::uint32_t partitions = std::array{1U, 2U, 7U, 257U}[trial % 4];
    const std::size_t memory = std::array{4096, 100'000, 1 << 30}[trial % 3];
    const bool sorted = random() % 3 > 0;
    const std::vector<std::string> keys = awkward_keys(trial == 7 ? 0 : random() % 20'000, random);
    const std::size_t batch_rows = 50 + (random() % 1000);

    std::vector<Rows> expected(partitions);
    for (std::size_t row = 0; row < keys.size(); ++row) expected[partition_for(keys[row], partitions)].push_back(row);
    for (Rows& rows : expected) {
      if (sorted) std::ranges::stable_sort(rows, {}, [&](std::uint64_t row) -> const auto& { return keys[row]; });
    }
    std::vector<Rows> found(partitions);
    run_ranks(ranks, [&](net::Transport& transport) {
      Shuffler shuffler(transport, plan_for(table::kVariableWidth, partitions, memory));
      insert_all(shuffler, transport, keys, batch_rows);
      PartitionReader reader(shuffler.plan().layout, sorted ? std::optional(SortKey::Field::key) : std::nullopt, memory,
                             shuffler.plan().spill_folder);
      const PartitionRange own = shuffler.store().range();
      for (std::uint32_t partition = own.first; partition < own.end; ++partition) {
        found[partition] = read_rows(reader, shuffler.store().extents(partition));
        shuffler.store().release(partition);
      }
      runs_merged += reader.runs_merged();
    });
    EXPECT_TRUE(found == expected) << "trial " << trial;
  }
  EXPECT_GT(runs_merged, 1000);
}

TEST(Shuffler, HoldsItsLimitAndReleasesSpillFilesAsPartitionsFinish) {
  constexpr std::size_t kMemory = 200'000;
  constexpr std::uint32_t kPartitions = 1000;
  std::vector<std::string> keys;
  while (keys.size() < 100'000) keys.push_back(std::to_string(10'000'000 + keys.size()));
  run_ranks(1, [&](net::Transport& transport) {
    const std::size_t descriptors = open_descriptors();
    Shuffler shuffler(transport, plan_for(8, kPartitions, kMemory));
    for (std::size_t first = 0; first < keys.size(); first += 500) {
      insert_batch(shuffler, std::span(keys).subspan(first, 500), first);
      ASSERT_LE(shuffler.store().memory_held(), kMemory);
    }
    shuffler.finish_input();
    EXPECT_EQ(open_descriptors(), descriptors + 8);
    for (std::uint32_t partition = 0; partition < kPartitions; ++partition) {
      if (partition == kPartitions / 2) {
        EXPECT_EQ(open_descriptors(), descriptors + 4);
      }
      shuffler.store().release(partition);
    }
    EXPECT_EQ(open_descriptors(), descriptors);
  });
}

}  // namespace
}  // namespace fanfold::shuffle
