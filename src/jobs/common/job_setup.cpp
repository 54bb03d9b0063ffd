#include "jobs/common/job_setup.h"

#include <arrow/type.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/paths.h"
#include "base/printable.h"
#include "jobs/common/column_selection.h"
#include "table/cell_text.h"
#include "table/memory/blocks.h"
#include "table/write/receiver.h"

namespace fanfold::jobs {

void check_input_and_output(const TableJobOptions& options, bool reads_memory) {
  if (options.table && !options.inputs.empty()) fail<InputError>("the input is either files or a table, but not both");
  if (!options.table && options.inputs.empty()) fail<InputError>("there is no input");
  if (options.receiver.take)
    table::refuse_file_options(options.output, options.format, options.compression, options.spreadsheet_safe);
  if (options.resume && options.receiver.take)
    fail<InputError>("--resume is for an output in files, but none is named");
  if (options.resume && reads_memory) {
    fail<InputError>("--resume cannot tell whether a table in memory has changed; write the table to a file first");
  }
}

std::string fact_of_output(const TableJobOptions& options) {
  if (!options.receiver.take) return options.output;
  return options.receiver.by_partition ? "partitions in memory" : "a table in memory";
}

std::unique_ptr<table::Dataset> open_dataset(std::span<const std::string> paths, const MemoryTable* rows,
                                             const table::ScanOptions& options, const table::Warn& warn) {
  if (rows != nullptr) return std::make_unique<table::Dataset>(rows->state(), options, warn);
  return std::make_unique<table::Dataset>(paths, options, warn);
}

void check_apart(const table::Dataset& dataset, const TableJobOptions& options, const table::Warn& warn) {
  dataset.require_apart_from(options.output);
  if (options.output.empty() || options.output == "-") return;
  for (const std::string& input : options.inputs) {
    if (input != "-" && lies_within(options.output, input) && !lies_within(input, options.output)) {
      warn(text("the output `{}` lies in the input folder `{}`, so a later job on that folder will read it too",
                options.output, input));
    }
  }
}

std::vector<std::string> columns_named(const table::Dataset& dataset, std::span<const std::string> names,
                                       std::string_view asker) {
  std::vector<std::string> found;
  for (const std::string& name : names) {
    std::string spelt = dataset.column_named(name, asker);
    if (std::ranges::count(found, spelt) > 0) fail<InputError>("{}: the list names `{}` twice", asker, spelt);
    found.push_back(std::move(spelt));
  }
  return found;
}

void warn_if_key_may_be_text(const table::Scan& scan, std::size_t column, const table::Warn& warn) {
  const arrow::Field& key = *scan.fields()[column];
  if (const std::string& evidence = scan.evidence_of_text(column); !evidence.empty() && !table::is_text(*key.type())) {
    warn(
        text("--by: column `{0}` is read as numbers, so 1.10 and 1.1 are one key ({1}); --text {2} keeps spellings "
             "apart",
             key.name(), evidence, shell_word(spelt_for_list(key.name()))));
  }
}

void warn_if_ordered_as_text(const table::Scan& scan, std::size_t column, std::string_view asker,
                             const table::Warn& warn) {
  const std::string& evidence = scan.evidence_of_text(column);
  if (scan.is_ambiguous(column)) {
    fail<InputError>("{}: column `{}` cannot be put in order: {}", asker, scan.fields()[column]->name(), evidence);
  }
  if (!evidence.empty()) {
    warn(text("{}: column `{}` is text, so it is ordered letter by letter ({})", asker, scan.fields()[column]->name(),
              evidence));
  }
}

std::string fact_of(std::span<const std::string> items) {
  std::string list;
  for (const std::string& item : items) list += text("{}{:?}", list.empty() ? "" : ", ", item);
  return list;
}

std::string summary_of(std::initializer_list<std::int64_t> counts) {
  std::string summary;
  for (const std::int64_t count : counts) summary += text("{} ", count);
  return summary;
}

void read_summary(const std::string& summary, std::initializer_list<std::int64_t*> counts) {
  std::istringstream words(summary);
  for (std::int64_t* count : counts) words >> *count;
}

}  // namespace fanfold::jobs
