#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/table_job.h"

namespace [[gnu::visibility("default")]] fanfold {

struct SortColumn {
  std::string name;
  bool descending = false;
};

// A table, written again with equal keys together. docs/shuffle.md describes the flags that these stand for.
struct ShuffleOptions : TableJobOptions {
  static constexpr int kMostPartitions = 100'000;
  static constexpr int kMostRanks = 256;

  int partitions = 0;            // 0 follows the size of the input
  std::string hash = "fanfold";  // or "spark" or "iceberg"
  bool hive = false;

  bool sort = false;                 // by the key
  std::vector<SortColumn> sort_by;   // after the key, if `sort` is set too
  std::vector<std::string> columns;  // empty is all

  int ranks = 1;  // within this process, dividing its threads and memory
};

struct ShuffleReport {
  JobStatistics statistics;
  std::int64_t files = 0;
  bool was_finished = false;  // `resume` found nothing left to do
  std::string hashed_as;      // for Spark's and Iceberg's hashes, the types that decided the buckets
  std::vector<std::string> warnings;
};

// Returns once the output is complete. If it throws, there is no new output, and an old one is still whole.
ShuffleReport shuffle_table(const ShuffleOptions& options);

// "day,amount:desc". Throws InputError, starting with `asker`, for a malformed list.
std::vector<SortColumn> parse_sort_list(std::string_view list, std::string_view asker);

}  // namespace fanfold
