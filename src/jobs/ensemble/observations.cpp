#include "jobs/ensemble/observations.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/spill_file.h"
#include "table/memory/blocks.h"
#include "table/memory/open_blocks.h"
#include "table/numbers.h"
#include "table/scan/column_names.h"
#include "table/scan/input_paths.h"
#include "table/scan/open_source.h"
#include "table/scan/scan.h"

namespace fanfold::jobs {
namespace {

Observations read_columns(const table::DatasetFile& only, const EnsembleOptions& options, const table::Warn& warn) {
  const std::vector<std::string>& names = *only.column_names;
  Observations read;
  std::vector<table::ColumnRequest> requests;
  for (const std::size_t column : chosen_columns(names, options, only.name, warn))
    requests.push_back({read.columns.emplace_back(names[column]), table::Reading::numeric});
  const table::Scan scan({&only, 1}, requests, options.csv, warn, nullptr);
  for (const auto& field : scan.fields()) {
    if (table::holds_numbers(*field->type())) continue;
    fail<InputError>("column `{}` of {} is of the type {}, not numbers; choose the observations with --columns",
                     field->name(), only.name, field->type()->ToString());
  }

  const std::size_t width = requests.size();
  read.cells.resize(scan.rows() * width);
  LargeVector<double> scratch;
  for (std::int64_t piece = 0; piece < scan.piece_count(); ++piece) {
    scan.read(piece, [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      for (std::size_t col = 0; col < width; ++col) {
        const double* values = table::as_doubles(*columns[col], scratch);
        for (std::int64_t row = 0; row < columns[col]->length(); ++row)
          read.cells[((first_row + row) * width) + col] = values[row];
      }
    });
  }
  return read;
}

Observations read_binary(const table::InputFile& file, table::Spool& spool, const EnsembleOptions& options,
                         const table::Warn& warn) {
  table::OpenedSource opened =
      file.format == table::Format::parquet ? table::open_parquet(file, spool) : table::open_ipc(file, spool);
  std::ranges::for_each(opened.warnings, warn);
  return read_columns({.name = file.bytes.name,
                       .source = std::move(opened.source),
                       .column_names = std::make_shared<std::vector<std::string>>(opened.column_names)},
                      options, warn);
}

void append(Observations& all, const Observations& own, const std::string& name) {
  if (all.columns.empty()) all.columns = own.columns;
  if (own.columns != all.columns) {
    fail<InputError>("{} has the columns {}, but the files before it have {}", name, table::list_of(own.columns),
                     table::list_of(all.columns));
  }
  all.cells.insert(all.cells.end(), own.cells.begin(), own.cells.end());
}

Observations read_blocks(const table::Blocks& blocks, const EnsembleOptions& options, const table::Warn& warn) {
  Observations all;
  for (const table::DatasetFile& block : table::open_blocks(blocks, nullptr))
    append(all, read_columns(block, options, warn), block.name);
  if (all.cells.empty()) fail<InputError>("{} has no rows, so there is no cycle to run", blocks.name());
  return all;
}

}  // namespace

std::vector<std::size_t> chosen_columns(std::span<const std::string> names, const EnsembleOptions& options,
                                        const std::string& file, const table::Warn& warn) {
  std::vector<std::size_t> chosen;
  if (options.columns.empty()) {
    // pandas stores an index that has no name as a column, which was never part of the data.
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (!names[at].starts_with("__index_level_")) chosen.push_back(at);
    }
    if (chosen.empty()) fail<InputError>("{} has no columns", file);
    return chosen;
  }
  table::ColumnNames known;
  known.add_file(names);
  known.settle(warn);
  for (const std::string& wanted : options.columns) {
    const std::string name = known.find(wanted, "--columns", file);
    if (std::ranges::count(names, name) > 1) fail<InputError>("--columns: {} has two columns `{}`", file, name);
    chosen.push_back(std::ranges::find(names, name) - names.begin());
  }
  return chosen;
}

Observations Observations::read(const EnsembleOptions& options, const table::Warn& warn) {
  if (options.observed) return read_blocks(options.observed->state(), options, warn);
  table::Spool spool(spill_folder(""), default_memory_limit());
  Observations all;
  for (const table::InputPath& input : table::expand_inputs({&options.observations, 1}, warn)) {
    if (!options.output.empty() && options.output != "-" && lies_within(input.path, options.output))
      fail<InputError>("the output `{}` would replace the observations; write it elsewhere", options.output);
    const table::InputFile file = table::InputFile::open(input.path, spool);
    const Observations own = table::is_delimited(file.format) ? read_delimited_observations(file, spool, options, warn)
                                                              : read_binary(file, spool, options, warn);
    append(all, own, file.bytes.name);
  }
  if (all.cells.empty()) fail<InputError>("`{}` has no rows, so there is no cycle to run", options.observations);
  return all;
}

}  // namespace fanfold::jobs
