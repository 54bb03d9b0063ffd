#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace parquet {
class RowGroupReader;
}

namespace fanfold::table {

// Decodes one flat column of a row group, from the library's pages straight into arrays. A page with no nulls costs
// nothing for the ones that it might have had. Everything here throws ParquetException.
class FlatReader {
 public:
  // Null if the column is not one that it reads.
  static std::unique_ptr<FlatReader> open(parquet::RowGroupReader& group, int leaf,
                                          const std::shared_ptr<arrow::DataType>& type);
  virtual ~FlatReader() = default;

  [[nodiscard]] virtual std::shared_ptr<arrow::Array> read(std::int64_t rows) = 0;
};

}  // namespace fanfold::table
