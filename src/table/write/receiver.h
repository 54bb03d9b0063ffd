#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "fanfold/memory_table.h"
#include "table/write/table_writer.h"

namespace fanfold::table {

// Hands its batches to `receiver`, which must outlive it. If that takes partitions, they are those from `first` to
// before `end`, and each batch must come with its own.
TableWriter writer_for(const TableReceiver& receiver, std::shared_ptr<arrow::Schema> schema, std::uint32_t first = 0,
                       std::uint32_t end = 1);

// Throws InputError for the options that are only for files.
void refuse_file_options(std::string_view output, std::string_view format, std::string_view compression,
                         bool spreadsheet_safe);

}  // namespace fanfold::table
