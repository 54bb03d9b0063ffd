#pragma once

#include <span>
#include <string>

#include "table/scan/dataset_file.h"

namespace fanfold::table {

// A column as some files, or the folders, have it.
struct Occurrence {
  const std::string* file;  // the first
  const ColumnType* found;
};

// What all agree on. Where they do not, those whose type was only inferred can still be read as text. Throws
// InputError, naming two files, if that is not enough.
ColumnType agree_on_type(const ColumnRequest& request, std::span<const Occurrence> occurrences);

// What to read an occurrence as, before it is widened to the type agreed.
TypePointer type_to_read(const ColumnType& found, const ColumnType& agreed);

}  // namespace fanfold::table
