#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <span>

#include "fanfold/csv_options.h"
#include "table/csv/records.h"
#include "table/csv/spelling.h"

namespace fanfold::table::csv {

// A column of `type`, which is text or what a ColumnProfile found for these cells among others.
// Throws InputError for a time that is out of the type's range.
std::shared_ptr<arrow::Array> build_column(std::span<const Field> cells, const std::shared_ptr<arrow::DataType>& type,
                                           Spellings spelling, const Document& document, const CsvOptions& options);

}  // namespace fanfold::table::csv
