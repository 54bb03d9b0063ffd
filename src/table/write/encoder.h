#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <functional>
#include <memory>

#include "table/write/output_format.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

// Writes one table to a stream in one format, so that as much as the format allows is done in parallel.
// Everything here throws JobError.
class Encoder {
 public:
  using Step = std::function<void()>;

  virtual ~Encoder() = default;

  // Any threads may call this at once. The steps that it returns are then run one at a time, in the table's order.
  [[nodiscard]] virtual Step prepare(std::shared_ptr<arrow::RecordBatch> batch,
                                     std::optional<std::uint32_t> partition) = 0;
  // Leaves the stream open.
  virtual void finish() = 0;
};

inline constexpr std::string_view kCannotWrite = "cannot write the output";

using SchemaPointer = std::shared_ptr<arrow::Schema>;
using StreamPointer = std::shared_ptr<arrow::io::OutputStream>;

std::unique_ptr<Encoder> parquet_encoder(const TableLayout& layout, std::int64_t rows,
                                         const std::optional<Codec>& codec, const StreamPointer& stream);
std::unique_ptr<Encoder> arrow_encoder(const SchemaPointer& schema, const OutputFormat& format,
                                       const StreamPointer& stream);
std::unique_ptr<Encoder> csv_encoder(const SchemaPointer& schema, const StreamPointer& stream, char delimiter,
                                     CellGuard guard);
// For people to read: columns lined up, and doubles rounded.
std::unique_ptr<Encoder> aligned_encoder(const SchemaPointer& schema, const StreamPointer& stream);

// Throws InputError, naming the column.
void check_parquet_can_hold(const arrow::Schema& schema);
std::uint64_t parquet_writer_bytes(const TableLayout& layout, std::uint64_t table_bytes);

}  // namespace fanfold::table
