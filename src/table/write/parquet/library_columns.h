#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <memory>

namespace fanfold::table {

class ParquetFile;

// A writer of the library's that has no file of its own: WriteColumnChunk() writes the next leaves of `file`, which
// must outlive it. That is how columns get there that are not flat, since only the library knows all types.
std::unique_ptr<parquet::arrow::FileWriter> writer_into(ParquetFile& file,
                                                        const std::shared_ptr<arrow::Schema>& schema);

}  // namespace fanfold::table
