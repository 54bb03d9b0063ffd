#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/csv_options.h"
#include "fanfold/error.h"

namespace fanfold {

// One function, run on each group of a table's rows. docs/apply.md describes the flags that these stand for.
struct ApplyOptions {
  struct Argument {
    std::string parameter;
    std::string text;  // a column list for a matrix, and a literal for a scalar
  };

  std::string function;  // "file.dml:name", "file.dml" or a bundled function
  std::vector<Argument> arguments;

  std::vector<std::string> inputs;  // files, folders, globs or "-"
  CsvOptions csv;
  std::vector<std::string> by;
  std::vector<std::string> order_by;
  bool drop_nulls = false;

  std::string output;  // a file, a folder ending in /, or empty for standard output
  std::string format;  // such as "parquet" or "csv.gz"; empty follows the output's name
  bool overwrite = false;
  bool wide = false;
  std::vector<std::string> per_row;  // the returns to add to the input's rows

  bool strict = false;
  double group_timeout = 0;  // in seconds; 0 is no limit
  std::optional<std::uint64_t> seed;
  int threads = 0;  // 0 uses every CPU that the process may
  bool fuse = true;

  bool quiet = false;    // keeps the progress bar and warnings off standard error, but not the script's `print`
  bool explain = false;  // fills ApplyReport::plan
  bool stats = false;    // fills ApplyReport::statistics
};

struct ApplyReport {
  std::int64_t rows = 0;
  std::int64_t rows_with_nulls = 0;  // in the columns bound to matrices
  std::int64_t groups = 0;
  std::int64_t failed_groups = 0;
  std::int64_t groups_with_nan = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
  std::string plan;
  std::string statistics;
};

// Returns once the output is complete, even if some groups failed. If it throws, there is no new output.
ApplyReport apply(const ApplyOptions& options);

// "price,`cost, net`" as two names. Throws InputError, starting with `asker`, for a malformed list.
std::vector<std::string> parse_column_list(std::string_view list, std::string_view asker);

}  // namespace fanfold
