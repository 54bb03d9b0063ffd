#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fanfold/table_job.h"

namespace fanfold {

// One function, run on each group of a table's rows. docs/apply.md describes the flags that these stand for.
struct ApplyOptions : TableJobOptions {
  struct Argument {
    std::string parameter;
    std::string text;  // a column list for a matrix, and a literal for a scalar
  };

  std::string function;  // "file.dml:name", "file.dml" or a function of a library
  std::vector<Argument> arguments;
  // Trees of script builtins, such as SystemDS's `scripts/`. Those of FANFOLD_PATH are searched after them.
  std::vector<std::string> library;

  std::vector<std::string> order_by;
  bool drop_nulls = false;

  bool wide = false;
  std::vector<std::string> per_row;  // the returns to add to the input's rows

  bool strict = false;
  double group_timeout = 0;  // in seconds; 0 is no limit
  std::optional<std::uint64_t> seed;
  bool fuse = true;

  bool explain = false;  // fills ApplyReport::plan
  bool stats = false;    // fills ApplyReport::profile
};

struct ApplyReport {
  JobStatistics statistics;
  bool was_finished = false;         // `resume` found nothing left to do
  std::int64_t rows_with_nulls = 0;  // in the columns bound to matrices
  std::int64_t groups = 0;
  std::int64_t failed_groups = 0;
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
