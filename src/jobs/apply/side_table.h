#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fanfold/apply.h"
#include "jobs/apply/model_file.h"
#include "jobs/common/table_rank.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

// A table of --with. One with a name brings each group some rows; one without, a model: a row of arguments.
struct SideTable {
  [[nodiscard]] bool holds_models() const { return name.empty(); }
  [[nodiscard]] bool has_column(const std::string& column) const;
  // Whether its models have a value for this parameter. The keys of a fit are none of its results.
  [[nodiscard]] bool stores(const std::string& parameter) const;
  // As this table spells a name, which may differ in letter case.
  [[nodiscard]] std::optional<std::string> find_column(const std::string& column) const;

  std::string name;
  std::string path;  // or what a table in memory is called
  std::unique_ptr<table::Dataset> dataset;
  std::vector<std::string> keys;  // --by, as it spells them
  std::optional<ModelFile> description;
};

// Throws InputError for one that lacks a key column, or is a result in a shape that holds no models.
std::vector<SideTable> open_side_tables(const ApplyOptions& options, TableRank& rank);

// "future=promos.csv"
std::string flag_text_of(const ApplyOptions::Table& table);

// Whether two names differ at most in the case of ASCII letters.
bool is_same_name(std::string_view left, std::string_view right);

}  // namespace fanfold::jobs
