#include "jobs/apply/carried_rows.h"

#include <arrow/array/array_base.h>

#include <algorithm>

#include "base/parallel.h"
#include "jobs/common/record_batches.h"

namespace fanfold::jobs {

CarriedRows::CarriedRows(const table::Scan& scan, const ResultRouting& routing, bool all_to_first_rank,
                         const Budget& budget, TableRank& rank)
    : routing_(routing),
      codec_(scan.fields()),
      shuffler_(rank.all().transport(), {.layout = {.head_bytes = std::max<std::size_t>(codec_.head_bytes(), 1),
                                                    .tail_width = codec_.has_tail() ? table::kVariableWidth : 0},
                                         .is_whole =
                                             [this](shuffle::Record record) {
                                               return codec_.is_whole(record, shuffler_.plan().layout.tail(record));
                                             },
                                         .partitions = routing.parts,
                                         .all_to_first_rank = all_to_first_rank,
                                         .memory = share_for_reading(scan, budget, routing.parts).chunk_memory,
                                         .spill_folder = budget.spill_folder,
                                         .channel = net::channels::kCarriedRows}) {
  const std::vector<std::int64_t> pieces = scan.pieces_of(rank.rank(), rank.ranks());
  const int readers = share_for_reading(scan, budget, routing.parts).readers;
  parallel_for_on_workers(std::ssize(pieces), readers, [&](std::int64_t turn, int /*worker*/) {
    scan.read(pieces[turn], [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      rank.throw_if_stopped();
      insert(first_row, columns);
    });
  });
  rank.reporter().add_traffic(shuffler_.finish_input());
  rank.reporter().add_spill(spilled_from(shuffler_.store()));
}

void CarriedRows::insert(std::int64_t first_row, const arrow::ArrayVector& columns) {
  const std::int64_t rows = columns.front()->length();
  std::vector<std::uint32_t> parts(rows);
  for (std::int64_t row = 0; row < rows; ++row) parts[row] = routing_.part_of_row(first_row + row);
  table::RowPacker packer(codec_);
  packer.begin(columns, rows);
  const auto write_payloads = [&](std::size_t first, std::span<char* const> heads, std::span<char*> tails) {
    packer.write(first, heads, tails);
  };
  const table::EncodedKeys none;
  shuffler_.insert({first_row, first_row + rows}, parts, {none, none, packer.tail_sizes(), write_payloads});
}

void CarriedRows::read(std::uint32_t part, table::Scan::Consume consume) {
  constexpr std::size_t kReaderBytes = 4 * kMiB;
  const shuffle::ShufflePlan& plan = shuffler_.plan();
  shuffle::PartitionReader reader(plan.layout, std::nullopt, kReaderBytes, plan.spill_folder);
  reader.open(shuffler_.store().extents(part));
  std::int64_t first_row = routing_.first_rows[part];
  for (shuffle::CopiedRecords batch; next_batch(reader, batch); first_row += std::ssize(batch.records())) {
    std::vector<const char*> tails(codec_.has_tail() ? batch.records().size() : 0);
    for (std::size_t row = 0; row < tails.size(); ++row) tails[row] = plan.layout.tail(batch.records()[row]).begin();
    consume(first_row, codec_.unpack(batch.records(), tails));
  }
  shuffler_.store().release(part);
}

}  // namespace fanfold::jobs
