#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "table/write/output_format.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

inline constexpr std::int64_t kRowGroupRows = std::int64_t{1} << 20;

// For each column, its pieces.
using RowGroup = std::vector<arrow::ArrayVector>;

struct ParquetSettings {
  std::shared_ptr<parquet::SchemaDescriptor> leaves;
  std::shared_ptr<parquet::WriterProperties> properties;
};

// For a file of `rows` rows that starts with `first`.
ParquetSettings choose_settings(const TableLayout& layout, std::int64_t rows, const std::optional<Codec>& codec,
                                const RowGroup& first, bool is_last);

}  // namespace fanfold::table
