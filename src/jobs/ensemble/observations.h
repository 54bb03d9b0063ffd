#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fanfold/ensemble_job.h"
#include "table/scan/input_file.h"
#include "table/scan/source.h"

namespace fanfold::jobs {

// A row for each cycle, with nulls as NaN.
struct Observations {
  // Throws InputError.
  static Observations read(const EnsembleOptions& options, const table::Warn& warn);

  [[nodiscard]] std::int64_t cycles() const { return static_cast<std::int64_t>(cells.size() / columns.size()); }
  [[nodiscard]] std::span<const double> of_cycle(std::int64_t cycle) const {
    return std::span(cells).subspan((cycle - 1) * columns.size(), columns.size());
  }

  std::vector<std::string> columns;
  std::vector<double> cells;
};

// The places among a file's columns of those that the options choose.
std::vector<std::size_t> chosen_columns(std::span<const std::string> names, const EnsembleOptions& options,
                                        const std::string& file, const table::Warn& warn);

// Not through a table scan, which needs a header and drops rows of only nulls: a lost row would shift all later cycles.
Observations read_delimited_observations(const table::InputFile& file, table::Spool& spool,
                                         const EnsembleOptions& options, const table::Warn& warn);

}  // namespace fanfold::jobs
