#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fanfold/control.h"
#include "fanfold/csv_options.h"
#include "fanfold/error.h"
#include "fanfold/memory_table.h"
#include "fanfold/trace_options.h"

namespace [[gnu::visibility("default")]] fanfold {

class Gang;

// What the jobs that shuffle a table have in common. docs/shuffle.md describes the flags that these stand for.
struct TableJobOptions {
  std::vector<std::string> inputs;           // files, folders, globs or "-"
  std::shared_ptr<const MemoryTable> table;  // instead of `inputs`
  CsvOptions csv;
  std::vector<std::string> by;

  std::string output;       // a file, a folder ending in /, or empty for standard output
  std::string format;       // such as "parquet" or "csv.gz"; empty follows the output's name
  std::string compression;  // such as "zstd" or "none"; empty chooses
  bool overwrite = false;
  bool resume = false;
  TableReceiver receiver;  // instead of `output`, if it has a `take`

  int threads = 0;           // 0 uses every CPU that the process may
  std::uint64_t memory = 0;  // in bytes; 0 is most of what the process may use
  std::string spill_dir;     // empty is the temporary folder

  std::string device = "cpu";            // or "cuda"; see docs/gpu.md
  std::uint64_t device_memory = 0;       // each rank's pool, in bytes; 0 is most of what its GPU has free
  std::uint64_t device_spill_limit = 0;  // the bytes of the pool that chunks may keep; 0 is most of it

  bool quiet = false;  // keeps the progress bars and warnings off standard error
  JobControl control;
  TraceOptions trace;
  Gang* gang = nullptr;  // see fanfold/gang.h; every rank passes the same options

  bool spreadsheet_safe = false;  // in CSV and TSV, text that would be a formula starts with an apostrophe
};

// What a job moved, and what it cost.
struct JobStatistics {
  struct Amount {
    std::int64_t rows = 0;
    std::uint64_t bytes = 0;
  };

  struct OfRank {
    std::int64_t rows_read = 0;
    std::int64_t rows_owned = 0;  // in its partitions
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
    std::uint64_t peak_memory = 0;  // of its process
  };

  // The bytes are sums over the ranks.
  struct OfDevice {
    std::string kind = "cpu";  // the rest is for the others
    std::string name;          // of each kind of GPU
    std::string exchange;      // "device to device" or "pinned host memory"; empty for one rank
    std::uint64_t pool_bytes = 0;
    std::uint64_t peak_bytes = 0;
    std::uint64_t bytes_spilled_to_host = 0;
    std::uint64_t bytes_spilled_to_disk = 0;
    std::int64_t batches_split = 0;
    std::int64_t rows_partitioned = 0;
    std::int64_t rows_sorted = 0;
  };

  [[nodiscard]] double seconds() const;
  // The rows of the largest partition, over those of the average one.
  [[nodiscard]] double skew() const;
  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] std::string as_json() const;

  // These two count the bytes of files, and the other amounts those of rows as the shuffle holds them.
  Amount in;
  Amount out;
  Amount shuffled;
  Amount spilled;
  std::int64_t runs_merged = 0;

  std::int64_t partitions = 0;
  std::int64_t partitions_kept = 0;  // from the run that this one resumed
  std::int64_t largest_partition = 0;
  Amount largest;

  int threads = 0;
  int ranks = 1;
  std::uint64_t memory_limit = 0;
  std::uint64_t peak_memory = 0;  // the sum over the job's processes
  OfDevice device;
  std::vector<OfRank> by_rank;
  std::vector<std::pair<std::string, double>> phase_seconds;
};

// The GPUs of that `device` which this process may use, and so the ranks that suit it; 0 for "cpu". It starts the
// driver, so a process that has called it must not fork ranks. Throws InputError, naming the way out, if it has none.
int count_gpus(std::string_view device);

// "price,`cost, net`" as two names. Throws InputError, starting with `asker`, for a malformed list.
std::vector<std::string> parse_column_list(std::string_view list, std::string_view asker);

}  // namespace fanfold
