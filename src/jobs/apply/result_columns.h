#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "jobs/apply/group_result.h"
#include "jobs/apply/time_axis.h"

// The columns that results become. `output` counts among the kept outputs. Where a result has no value, they are null.
namespace fanfold::jobs {

struct ResultColumn {
  std::shared_ptr<arrow::Field> field;
  std::function<std::shared_ptr<arrow::Array>(std::span<const GroupResult>)> build;
};

// `kind` is one that can hold every value of the output.
ResultColumn scalar_column(std::string name, std::size_t output, Kind kind);
// A whole matrix, row by row.
ResultColumn list_column(std::string name, std::size_t output);
ResultColumn cell_column(std::string name, std::size_t output, Index row, Index col);
// A struct of matrices' column counts.
ResultColumn column_counts_column(std::string name, std::vector<std::string> names, std::vector<std::size_t> outputs);
// These three tell the rows of --long apart. The first counts from 1.
ResultColumn position_column(std::string name);
ResultColumn term_column(std::string name, std::vector<std::string> terms);
ResultColumn time_column(const TimeAxis& axis);
// The times of a group's future steps: all of them, or one.
ResultColumn future_times_column(const TimeAxis& axis);
ResultColumn future_time_column(const std::string& name, const TimeAxis& axis, Index step);
ResultColumn row_count_column(std::string name);
ResultColumn error_column(std::string name);

}  // namespace fanfold::jobs
