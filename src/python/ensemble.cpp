#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "fanfold/ensemble_job.h"
#include "python/gang.h"
#include "python/job_call.h"
#include "python/rows.h"
#include "python/tables.h"

namespace fanfold::python {
namespace {

using namespace nb::literals;

nb::dict entries_of(const EnsembleReport& report) {
  nb::dict entries;
  entries["members"] = report.members;
  entries["cycles"] = report.cycles;
  entries["cycles_kept"] = report.cycles_kept;
  entries["log_likelihood"] = report.log_likelihood;
  entries["least_ess"] = report.least_ess;
  entries["batch"] = report.batch;
  entries["tasks"] = report.tasks;
  entries["runners"] = report.runners;
  entries["seconds"] = report.seconds;
  entries["was_finished"] = report.was_finished;
  entries["warnings"] = report.warnings;
  entries["statistics_text"] = report.statistics();
  return entries;
}

// The entries of the report, and without an output the parts of the table.
nb::tuple run_ensemble(EnsembleOptions options, const GangHandle* handle, nb::handle watcher) {
  const auto [report, parts] = call_job(
      watcher, [options = std::move(options), gang = handle != nullptr ? handle->gang : nullptr](Host& host) mutable {
        std::vector<Rows> taken;
        options.gang = gang.get();
        options.control = host.control();
        if (options.output.empty()) {
          options.receiver.take = [&](std::int64_t /*part*/, ArrowArrayStream* rows) {
            taken.push_back(Rows::take(rows));
          };
        }
        EnsembleReport finished = ensemble(options);
        return std::pair(std::move(finished), std::move(taken));
      });
  return nb::make_tuple(entries_of(report), parts);
}

// Of doubles, a column after another. They are named as those of a CSV file with no header.
Rows rows_of_numbers(const nb::bytes& cells, std::int64_t rows) {
  const auto buffer = arrow::Buffer::FromString(std::string(cells.c_str(), cells.size()));
  const std::int64_t count = buffer->size() / std::int64_t{sizeof(double)};
  if (rows < 1 || count % rows != 0) bug("the numbers do not fill their columns");
  const arrow::DoubleArray all(count, buffer);
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (std::int64_t first = 0; first < count; first += rows) {
    columns.push_back(all.Slice(first, rows));
    fields.push_back(arrow::field(text("column_{}", columns.size()), arrow::float64()));
  }
  const auto schema = arrow::schema(std::move(fields));
  return {schema, {arrow::RecordBatch::Make(schema, rows, std::move(columns))}};
}

}  // namespace

void bind_ensemble(nb::module_& module) {
  using Options = EnsembleOptions;
  using Text = const std::string&;
  nb::class_<Options>(module, "EnsembleOptions")
      .def(nb::init<>())
      .def("add_argument", [](Options& options, Text name, Text value) { options.arguments[name] = value; })
      .def("set_table", [](Options& options, const TableHandle& handle) { options.observed = handle.table; })
      .def_rw("model", &Options::model)
      .def_rw("source", &Options::source)
      .def_rw("external", &Options::external)
      .def_rw("library", &Options::library)
      .def_rw("members", &Options::members)
      .def_rw("seed", &Options::seed)
      .def_rw("batch", &Options::batch)
      .def_rw("observations", &Options::observations)
      .def_rw("columns", &Options::columns)
      .def_rw("has_header", &Options::has_header)
      .def_rw("csv", &Options::csv)
      .def_rw("output", &Options::output)
      .def_rw("format", &Options::format)
      .def_rw("compression", &Options::compression)
      .def_rw("spreadsheet_safe", &Options::spreadsheet_safe)
      .def_rw("overwrite", &Options::overwrite)
      .def_rw("resume", &Options::resume)
      .def_rw("state_dir", &Options::state_dir)
      .def_rw("sync", &Options::sync)
      .def_rw("threads", &Options::threads)
      .def_rw("memory", &Options::memory)
      .def_rw("asks_peers", &Options::asks_peers)
      .def_rw("runners", &Options::runners)
      .def_rw("ranks", &Options::ranks)
      .def_rw("quiet", &Options::quiet)
      .def_rw("trace", &Options::trace);
  module.def("rows_of_numbers", rows_of_numbers);
  module.def("ensemble", run_ensemble, "options"_a, "gang"_a.none(), "watcher"_a);
}

}  // namespace fanfold::python
