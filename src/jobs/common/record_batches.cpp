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

// It goes in rounds, each of which also writes the batches of the last. No thread sleeps until its turn to write, so
// all are free to help when a batch completes a row group.
void write_records(shuffle::PartitionReader& reader, table::TableWriter& writer, int lanes, std::size_t most_rows,
                   MakeBatch make_batch) {
  using Steps = std::vector<table::TableWriter::Step>;
  std::vector<shuffle::CopiedRecords> batches;
  for (int lane = 0; lane < lanes; ++lane) batches.emplace_back(most_rows);
  std::mutex reading;
  bool ended = false;
  for (Steps made; !ended || !made.empty();) {
    Steps to_write = std::exchange(made, Steps((2 * lanes) - 1));
    std::size_t count = 0;
    parallel_for(lanes, [&](std::int64_t lane) {
      for (std::size_t at = 0; lane == 0 && at < to_write.size(); ++at) std::exchange(to_write[at], nullptr)();
      while (true) {
        std::unique_lock lock(reading);
        // It stays set if reading throws.
        if (count == made.size() || std::exchange(ended, true) || !next_batch(reader, batches[lane])) return;
        ended = false;
        table::TableWriter::Step& step = made[count++];
        lock.unlock();
        step = writer.prepare(make_batch(batches[lane].records()));
      }
    });
    made.resize(count);
  }
}

}  // namespace fanfold::jobs
