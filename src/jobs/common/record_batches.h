#pragma once

#include <span>

#include "jobs/common/ordered_writer.h"
#include "shuffle/copied_records.h"
#include "shuffle/partition_reader.h"

// The way from a partition's records to a file's batches.
namespace fanfold::jobs {

using MakeBatch = FunctionRef<BatchPointer(std::span<const shuffle::Record>)>;

// Replaces `batch` with the reader's next records, and says whether there were any. With `key`, only those that have
// it.
bool next_batch(shuffle::PartitionReader& reader, shuffle::CopiedRecords& batch,
                std::optional<std::string_view> key = std::nullopt);

// Writes the rest of a partition. Up to `lanes` threads, if so many are idle, take turns to read and make batches side
// by side.
void write_records(shuffle::PartitionReader& reader, table::TableWriter& writer, int lanes, std::size_t most_rows,
                   MakeBatch make_batch);

}  // namespace fanfold::jobs
