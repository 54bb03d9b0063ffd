#include "jobs/shuffle/output.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jobs/common/agreement.h"
#include "jobs/common/saved_work.h"
#include "table/status.h"
#include "table/write/hive_path.h"

namespace fanfold::jobs {
namespace {

const trace::Name kPartition("finish partition");
const trace::Name kUnpack("unpack", 0, "rows");

// What the resume record keeps of a finished partition.
struct Finished {
  shuffle::Volume volume;
  std::int64_t files;
};

// Partitions of over `usual_bytes` start first, so that none is left to finish alone. The rest keep their order, in
// which spill files are read ahead and released.
std::vector<std::uint32_t> order_of_writing(const shuffle::ChunkStore& store, std::uint64_t usual_bytes) {
  std::vector<std::uint32_t> order(store.range().size());
  std::iota(order.begin(), order.end(), store.range().first);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t partition) {
    return std::max(store.volume(partition).bytes, usual_bytes);
  });
  return order;
}

}  // namespace

ShuffleOutput::ShuffleOutput(RankDestination& destination, const ShuffleInput& input, const ShuffleOptions& options,
                             TableRank& rank)
    : destination_(destination),
      input_(input),
      options_(options),
      rank_(rank),
      reporter_(rank.reporter()),
      layout_(input.table_layout(destination.is_folder() ? rank.least_memory() : rank.memory_of_job())),
      volumes_(input.placement().outcomes()) {
  if (options.hive && !destination.has_part_files()) fail<InputError>("--hive writes folders, so it needs -o FOLDER/");
  // Row groups of a single file run on from one partition to the next.
  if (!destination.is_folder() && volumes_.size() > 1) layout_.sorted_by.clear();
  destination.check_can_hold(*layout_.schema);
}

void ShuffleOutput::keep_finished() {
  kept_ = destination_.finished_earlier(volumes_.size());
  destination_.replay([&](std::uint32_t partition, std::string_view bytes) {
    Finished finished{};
    require_of_saved_work(bytes.size() == sizeof finished && partition < volumes_.size());
    std::memcpy(&finished, bytes.data(), sizeof finished);
    volumes_[partition] = finished.volume;
    files_ += finished.files;
    rows_ += static_cast<std::int64_t>(finished.volume.rows);
    require_of_saved_work(is_count(files_) && is_count(rows_) && is_count(finished.volume.bytes));
  });
}

void ShuffleOutput::record_finished(std::uint32_t partition, const Files& files) {
  const Finished finished{volumes_[partition], std::ssize(files)};
  const std::string_view bytes(reinterpret_cast<const char*>(&finished), sizeof finished);
  destination_.save(partition, {&bytes, 1});
  destination_.mark_finished(partition, files);
  files_ += finished.files;
}

BatchPointer ShuffleOutput::batch_of(std::span<const shuffle::Record> records) {
  const trace::Scope unpacking(kUnpack, std::ssize(records));
  rows_ += std::ssize(records);
  reporter_.progress().advance(std::ssize(records));
  return arrow::RecordBatch::Make(layout_.schema, std::ssize(records), input_.columns_of(records));
}

ShuffleOutput::Files ShuffleOutput::write_file(std::uint32_t partition, shuffle::PartitionReader& reader, int lanes,
                                               MakeBatch make_batch) {
  const bool holds_nulls = options_.hash == "iceberg" && partition + 1 == volumes_.size();
  table::TableWriter writer = destination_.open_part(holds_nulls ? "part-null" : table::part_stem(partition), layout_,
                                                     static_cast<std::int64_t>(volumes_[partition].rows));
  write_records(reader, writer, lanes, shuffle::CopiedRecords::kMostRows, make_batch);
  return {writer.finish()};
}

ShuffleOutput::Files ShuffleOutput::write_folders(std::uint32_t partition, shuffle::PartitionReader& reader,
                                                  MakeBatch make_batch) {
  const auto next_key = [&] { return reader.peek().empty() ? "" : reader.layout().key(reader.peek().front()); };
  Files files;
  shuffle::CopiedRecords batch;
  for (std::string key(next_key()); next_batch(reader, batch, key); key = next_key()) {
    const std::string_view encoded = key;
    const std::string folder =
        table::hive_path(input_.key_codec().fields(), input_.key_codec().decode({&encoded, 1}), 0);
    const std::size_t most_rows = next_key() == key ? volumes_[partition].rows : batch.records().size();
    table::TableWriter writer =
        destination_.open_part(folder + "/" + table::part_stem(0), layout_, static_cast<std::int64_t>(most_rows));
    do {
      writer.write(make_batch(batch.records()));
    } while (next_batch(reader, batch, key));
    files.push_back(writer.finish());
  }
  return files;
}

void ShuffleOutput::write(shuffle::ChunkStore& store) {
  const Budget budget = destination_.all_to_first_rank() ? rank_.budget_of_process() : rank_.budget();
  const shuffle::PartitionRange range = store.range();
  if (range.size() == 0) return;
  shuffle::Volume all;
  std::uint64_t largest_bytes = 0;
  for (std::uint32_t partition = range.first; partition < range.end; ++partition) {
    volumes_[partition] += store.volume(partition);
    all += store.volume(partition);
    largest_bytes = std::max(largest_bytes, store.volume(partition).bytes);
  }

  // The workers of a single file share one writer, and each keeps batches that wait for their turn instead.
  const bool is_folder = destination_.has_part_files();
  const std::size_t writer_bytes = destination_.writer_bytes(layout_, is_folder ? largest_bytes : all.bytes);
  const std::size_t waiting_bytes = std::min<std::size_t>(largest_bytes, budget.memory / 8 / thread_count());
  const std::size_t memory =
      is_folder ? budget.memory : std::max(left_of(budget.memory, writer_bytes), budget.memory / 2);
  const bool sorted = input_.layout().order_width != 0;
  const WritingShares shares =
      share_for_writing(store, budget.with(memory), is_folder ? writer_bytes : waiting_bytes, sorted);
  reporter_.add_spill(spilled_from(store));

  std::optional<table::TableWriter> whole;
  std::optional<OrderedWriter> ordered;
  if (!is_folder) {
    whole.emplace(destination_.open_whole(layout_, static_cast<std::int64_t>(all.rows), range));
    ordered.emplace(*whole, waiting_bytes);
  }
  std::vector<shuffle::PartitionReader> readers;
  for (int worker = 0; worker < shares.workers; ++worker) {
    readers.emplace_back(input_.layout(), sorted ? std::optional(shuffle::SortKey::Field::order) : std::nullopt,
                         shares.reader_memory, budget.spill_folder, store.device());
  }
  const auto make_batch = [&](std::span<const shuffle::Record> records) {
    rank_.throw_if_stopped();
    return batch_of(records);
  };

  const bool side_by_side = is_folder && shares.workers > 1;
  const std::vector<std::uint32_t> order =
      order_of_writing(store, side_by_side ? 2 * all.bytes / range.size() : all.bytes);
  parallel_for_on_workers(range.size(), shares.workers, [&](std::int64_t turn, int worker) {
    const std::uint32_t partition = order[turn];
    const trace::Scope finishing(kPartition, partition);
    shuffle::PartitionReader& reader = readers[worker];
    if (ordered) {
      ordered->write_part(turn, partition, [&](OrderedWriter::Emit emit) {
        reader.open(store.extents(partition));
        if (reader.peek().empty()) emit(make_batch({}));
        for (shuffle::CopiedRecords batch; next_batch(reader, batch);) emit(make_batch(batch.records()));
      });
    } else if (kept_.empty() || !kept_[partition]) {
      rank_.throw_if_stopped();
      reader.open(store.extents(partition));
      record_finished(partition, options_.hive ? write_folders(partition, reader, make_batch)
                                               : write_file(partition, reader, shares.lanes, make_batch));
    }
    store.release(partition);
  });
  for (const shuffle::PartitionReader& reader : readers) reporter_.add_spill(reader);
  if (whole) {
    whole->finish();
    files_ = 1;
  }
}

void ShuffleOutput::finish() {
  rows_ = sum_of(rank_.all(), rows_);
  files_ = sum_of(rank_.all(), files_);
  if (rows_ != input_.scan().rows()) bug(text("{} rows were read but {} written", input_.scan().rows(), rows_.load()));
  if (files_ > 0) return;
  files_ = 1;
  if (!rank_.is_root()) return;
  // With no keys there are no folders, so one file carries the schema, the keys' columns included.
  arrow::FieldVector fields = layout_.schema->fields();
  fields.insert(fields.end(), input_.key_codec().fields().begin(), input_.key_codec().fields().end());
  const table::WrittenFile file = destination_.open_part(table::part_stem(0), {arrow::schema(fields)}, 0).finish();
  destination_.mark_finished(volumes_.size(), {&file, 1});
}

}  // namespace fanfold::jobs
