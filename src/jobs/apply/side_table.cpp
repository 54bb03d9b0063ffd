#include "jobs/apply/side_table.h"

#include <arrow/util/key_value_metadata.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "jobs/apply/metadata.h"
#include "jobs/common/job_setup.h"
#include "table/memory/blocks.h"

namespace fanfold::jobs {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const std::string& other) { return is_same_name(name, other); });
}

// How cells are spelt holds for every file of a job, but how the input is laid out does not.
CsvOptions csv_options_for_side(const ApplyOptions& options) {
  CsvOptions csv = options.csv;
  csv.delimiter = 0;
  csv.skip_lines = CsvOptions().skip_lines;
  std::erase_if(csv.text_columns, [&](const std::string& name) { return !is_listed(options.by, name); });
  return csv;
}

std::optional<ModelFile> read_description(const SideTable& side, const ApplyOptions& options) {
  const table::Metadata metadata =
      side.dataset->scan(std::array{table::ColumnRequest{side.keys.front(), table::Reading::exact}}).metadata();
  const int entry = metadata ? metadata->FindKey(kMetadataKey) : -1;
  if (entry < 0) return std::nullopt;
  ModelFile model = ModelFile::parse(metadata->value(entry), side.path);
  if (model.shape == "long" || model.shape == "per-row") {
    fail<InputError>("--with: `{0}` was written with --{1}, so it has no single row for each key; fit without --{1}",
                     side.path, model.shape);
  }
  for (const std::string& key : model.by) {
    if (is_listed(options.by, key)) continue;
    fail<InputError>("--with: the models in `{}` are by {}, but --by lacks `{}`", side.path, table::list_of(model.by),
                     key);
  }
  return model;
}

}  // namespace

std::string flag_text_of(const ApplyOptions::Table& table) {
  return text("{}{}{}", table.name, table.name.empty() ? "" : "=", table.rows ? "(in memory)" : table.path);
}

bool is_same_name(std::string_view left, std::string_view right) {
  return arrow::internal::AsciiEqualsCaseInsensitive(left, right);
}

bool SideTable::has_column(const std::string& column) const {
  return std::ranges::count(dataset->column_names(), column) > 0;
}

bool SideTable::stores(const std::string& parameter) const {
  const bool is_key_of_fit = has_column("_rows") && std::ranges::count(keys, parameter) > 0;
  return holds_models() && has_column(parameter) && !is_key_of_fit;
}

std::optional<std::string> SideTable::find_column(const std::string& column) const {
  if (!is_listed(dataset->column_names(), column)) return std::nullopt;
  return dataset->column_named(column, "--with");
}

std::vector<SideTable> open_side_tables(const ApplyOptions& options, TableRank& rank) {
  const table::ScanOptions reading = rank.scan_options(csv_options_for_side(options));
  std::vector<SideTable> sides;
  for (const auto& [name, path, rows] : options.with) {
    if (!name.empty() && std::ranges::count(sides, name, &SideTable::name) > 0) {
      fail<InputError>("--with: two tables are named `{}`", name);
    }
    SideTable side{name, rows ? rows->state().name() : path,
                   open_dataset(std::array{path}, rows.get(), reading, rank.reporter().warn())};
    side.dataset->require_apart_from(options.output);
    side.keys = columns_named(*side.dataset, options.by, "--with needs the columns of --by");
    if (side.holds_models()) side.description = read_description(side, options);
    sides.push_back(std::move(side));
  }
  return sides;
}

}  // namespace fanfold::jobs
