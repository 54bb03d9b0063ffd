#pragma once

#include <span>
#include <string>
#include <vector>

#include "jobs/apply/model_file.h"
#include "jobs/common/column_selection.h"
#include "table/scan/dataset.h"

// From a column list as it was written to a table's columns. All of these throw InputError, starting with `asker`.
namespace fanfold::jobs {

// Gives the names the letter case that the table has.
void respell(ColumnSelection& selection, const table::Dataset& dataset, std::string_view asker);

// Replaces each pattern by the columns that it matches, in the table's order, except those that are `taken`.
void expand_patterns(ColumnSelection& selection, const table::Dataset& dataset, std::vector<std::string> taken,
                     std::string_view asker);

// The columns of a fit, as a list that would select them again.
ColumnSelection selection_of(std::span<const ModelFile::Column> trained);

// Puts the columns in the order of `other`, if that has the same ones.
void order_like(ColumnSelection& selection, const ColumnSelection& other);

// Puts the columns in the order that the models in `path` were fitted with. They must be the same ones.
void order_as_trained(ColumnSelection& selection, std::span<const ModelFile::Column> trained, const std::string& path,
                      std::string_view asker);

}  // namespace fanfold::jobs
