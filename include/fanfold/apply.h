#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fanfold/table_job.h"

namespace [[gnu::visibility("default")]] fanfold {

// One function, run on each group of a table's rows. docs/apply.md describes the flags that these stand for.
struct ApplyOptions : TableJobOptions {
  static constexpr int kMostRanks = 256;

  struct Argument {
    std::string parameter;
    std::string text;  // a column list for a matrix, and a literal for a scalar
  };

  struct Table {
    std::string name;  // by which column lists refer to it; empty for a model file
    std::string path;
    std::shared_ptr<const MemoryTable> rows;  // instead of `path`
  };
  struct Fill {
    std::string column;
    std::string value;  // a number, a level or "previous"
  };

  std::string function;  // "file.dml:name", "file.dml" or a function of a library
  std::string source;    // DML to use instead of a file; `function` is then a name in it, or empty if it has just one
  std::vector<Argument> arguments;
  // Trees of script builtins, such as SystemDS's `scripts/`. Those of FANFOLD_PATH are searched after them.
  std::vector<std::string> library;

  std::vector<Table> with;

  std::vector<std::string> order_by;
  std::string time;   // the column that orders and spaces each group's rows
  std::string every;  // such as "15m" or "1mo"; empty is "1d" for dates and "1" for integers
  std::vector<Fill> fills;
  bool drop_nulls = false;

  bool wide = false;
  std::vector<std::string> long_returns;  // the returns whose rows become the output's
  std::vector<std::string> per_row;       // the returns to add to the input's rows

  bool strict = false;
  double group_timeout = 0;  // in seconds; 0 is no limit
  std::optional<std::uint64_t> seed;
  bool fuse = true;
  int ranks = 1;  // within this process, dividing its threads and memory

  bool explain = false;  // fills ApplyReport::plan
  bool stats = false;    // fills ApplyReport::profile
};

struct ApplyReport {
  JobStatistics statistics;
  bool was_finished = false;         // `resume` found nothing left to do
  std::int64_t rows_with_nulls = 0;  // in the columns bound to matrices
  std::int64_t groups = 0;
  std::int64_t failed_groups = 0;
  std::int64_t failed_rows = 0;  // by themselves, for a level that their model has not seen
  std::int64_t groups_with_nan = 0;
  std::int64_t largest_group = 0;  // in rows
  std::vector<std::string> warnings;
  std::string plan;
  std::string profile;  // of the operators and kernels
};

// Returns once the output is complete, even if some groups failed. If it throws, there is no new output, and
// an old one is still whole.
ApplyReport apply(const ApplyOptions& options);

}  // namespace fanfold
