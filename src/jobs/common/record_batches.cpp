#include "jobs/common/record_batches.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"

namespace fanfold::jobs {

bool next_batch(shuffle::PartitionReader& reader, shuffle::CopiedRecords& batch, std::optional<std::string_view> key) {
  batch.clear();
  for (auto records = reader.peek(); !records.empty(); records = reader.peek()) {
    const std::size_t offered = records.size();
    if (key) {
      records = records.first(std::min(offered, batch.most_rows()));
      const auto is_other = [&](shuffle::Record record) { return reader.layout().key(record) != *key; };
      records = {records.begin(), std::ranges::find_if(records, is_other)};
    }
    const std::size_t taken = batch.append(records, reader.layout());
    reader.skip(taken);
    if (taken < offered) break;
  }
  return !batch.records().empty();
}

void write_records(shuffle::PartitionReader& reader, table::TableWriter& writer, int lanes, std::size_t most_rows,
                   MakeBatch make_batch) {
  OrderedWriter ordered(writer, 0);
  std::mutex reading;
  std::int64_t batches = 0;
  bool ended = false;
  parallel_for(lanes, [&](std::int64_t /*lane*/) {
    shuffle::CopiedRecords batch(most_rows);
    const auto make = [&](OrderedWriter::Emit emit) { emit(make_batch(batch.records())); };
    while (true) {
      std::unique_lock lock(reading);
      // It stays set if reading throws.
      if (std::exchange(ended, true) || !next_batch(reader, batch)) return;
      ended = false;
      const std::int64_t number = batches++;
      lock.unlock();
      if (!ordered.write_part(number, std::nullopt, make)) return;
    }
  });
}

}  // namespace fanfold::jobs
