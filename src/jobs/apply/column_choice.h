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

// Puts the columns in the order of a fit's, which must be the same ones. `subject` begins the message if they are not.
void order_as_trained(ColumnSelection& selection, const ColumnSelection& wanted, std::string_view subject);

}  // namespace fanfold::jobs
