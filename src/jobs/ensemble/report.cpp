#include "jobs/ensemble/report.h"

#include <arrow/array/array_primitive.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "jobs/common/job_setup.h"
#include "table/write/receiver.h"

namespace fanfold {
namespace jobs {
namespace {

std::string name_of(std::int64_t column) {
  if (column == Estimates::kEss) return "ess";
  return column == Estimates::kLogLikelihood ? "log_likelihood" : text("mean_{}", column - Estimates::kFirstMean + 1);
}

std::shared_ptr<arrow::RecordBatch> table_of(const Estimates& estimates) {
  const std::int64_t rows = estimates.cycles();
  std::vector<std::int64_t> cycles(rows);
  std::iota(cycles.begin(), cycles.end(), 1);
  arrow::FieldVector fields{arrow::field("cycle", arrow::int64(), /*nullable=*/false)};
  arrow::ArrayVector columns{std::make_shared<arrow::Int64Array>(rows, arrow::Buffer::FromVector(std::move(cycles)))};
  for (std::int64_t column = 0; column < estimates.width(); ++column) {
    std::vector<double> values(rows);
    for (std::int64_t row = 0; row < rows; ++row) values[row] = estimates.at(row, column);
    fields.push_back(arrow::field(name_of(column), arrow::float64(), /*nullable=*/false));
    columns.push_back(std::make_shared<arrow::DoubleArray>(rows, arrow::Buffer::FromVector(std::move(values))));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

void warn_of_nan(const Estimates& estimates, const table::Warn& warn) {
  const auto found = std::ranges::find_if(estimates.cells, [](double cell) { return std::isnan(cell); });
  if (found == estimates.cells.end()) return;
  const std::int64_t at = found - estimates.cells.begin();
  warn(text("`{}` is NaN in cycle {}, since it is for a member that has weight", name_of(at % estimates.width()),
            (at / estimates.width()) + 1));
}

}  // namespace

void publish_estimates(const Estimates& estimates, std::optional<table::Destination>& destination,
                       const TableReceiver& receiver, const table::Warn& warn, EnsembleReport& report) {
  const std::int64_t rows = estimates.cycles();
  warn_of_nan(estimates, warn);
  report.log_likelihood = estimates.at(rows - 1, Estimates::kLogLikelihood);
  report.least_ess = INFINITY;
  for (std::int64_t row = 0; row < rows; ++row)
    report.least_ess = std::min(report.least_ess, estimates.at(row, Estimates::kEss));

  const std::shared_ptr<arrow::RecordBatch> batch = table_of(estimates);
  const table::TableLayout layout{.schema = batch->schema()};
  table::TableWriter writer = !destination               ? table::writer_for(receiver, layout.schema)
                              : destination->is_folder() ? destination->open_part(table::part_stem(0), layout, rows)
                                                         : destination->open_whole(layout, rows);
  writer.write(batch);
  writer.finish();
  if (!destination) return;
  destination->publish(
      summary_of({std::bit_cast<std::int64_t>(report.log_likelihood), std::bit_cast<std::int64_t>(report.least_ess)}));
}

void read_stamp(const std::string& summary, EnsembleReport& report) {
  std::int64_t log_likelihood = 0;
  std::int64_t least_ess = 0;
  read_summary(summary, {&log_likelihood, &least_ess});
  report.was_finished = true;
  report.log_likelihood = std::bit_cast<double>(log_likelihood);
  report.least_ess = std::bit_cast<double>(least_ess);
}

}  // namespace jobs

std::string EnsembleReport::statistics() const {
  if (was_finished) return "";
  const std::int64_t ran = cycles - cycles_kept;
  const auto share = [&](std::int64_t count) {
    const std::int64_t all = std::max<std::int64_t>(1, fetches.local + fetches.peer + fetches.folder);
    return text("{} ({:.0f}%)", with_separators(count), 100.0 * static_cast<double>(count) / static_cast<double>(all));
  };
  return text("states    {} each, in batches of {}\n", size_text(state_values * sizeof(double)),
              counted(batch, "member")) +
         text("tasks     {} on {}\n", with_separators(tasks), counted(runners, "runner")) +
         text("parents   local {}, peer {}, folder {}\n", share(fetches.local), share(fetches.peer),
              share(fetches.folder)) +
         text("time      {:.3f} s for {}, of which resampling {:.3f} s and waiting for checkpoints {:.3f} s\n", seconds,
              counted(ran, "cycle"), resampling_seconds, checkpoint_seconds);
}

}  // namespace fanfold
