#pragma once

#include <span>
#include <string>
#include <vector>

#include "table/scan/folder_columns.h"
#include "table/scan/source.h"

namespace fanfold::table {

struct InputPath {
  std::string path;
  // From the folders below what was named, and those at its end: `store=1` in `sales/store=1/a.parquet`.
  std::vector<FolderValue> folder_values;
};

// The files that some files, folders, globs and `-` stand for: in the order given, and by name within each.
// A folder stands for the tables at any depth below it, except under names that start with `.` or `_`.
// Throws InputError for an input that stands for none.
std::vector<InputPath> expand_inputs(std::span<const std::string> inputs, const Warn& warn);

}  // namespace fanfold::table
