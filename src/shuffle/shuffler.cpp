#include "shuffle/shuffler.h"

#include <algorithm>

#include "base/memory.h"
#include "base/parallel.h"
#include "fanfold/trace.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kPartition("partition", 0, "rows");

constexpr int kSpillFiles = 8;

std::size_t window_of(const net::Transport& transport, std::size_t memory) {
  return std::min(memory / 8, 8 * kMiB * (transport.ranks() - 1));
}

}  // namespace

Shuffler::Shuffler(net::Transport& transport, ShufflePlan plan)
    : transport_(transport),
      plan_(std::move(plan)),
      store_(range_of(transport.rank()), plan_.memory - (3 * window_of(transport, plan_.memory) / 2),
             plan_.spill_folder, std::max(1, kSpillFiles / plan_.ranks_in_process), plan_.device),
      inserters_(thread_count()) {
  if (transport.ranks() == 1) return;
  exchange_ = std::make_unique<Exchange>(transport, plan_.channel, ChunkAssembler(store_, plan_.layout, plan_.is_whole),
                                         window_of(transport, plan_.memory));
}

PartitionRange Shuffler::range_of(net::Rank rank) const {
  const PartitionRange all{0, plan_.partitions};
  if (plan_.all_to_first_rank) return rank == 0 ? all : PartitionRange{};
  return all.share(rank, transport_.ranks());
}

template <class Rows>
void Shuffler::deal(Label label, std::span<std::uint32_t> chosen, const Rows& rows) {
  const trace::Scope partitioning(kPartition, std::ssize(chosen));
  if (exchange_) exchange_->throw_any_failure();
  // Unwanted rows go to a partition beyond the last, which nobody keeps.
  const PartitionRange beyond{plan_.partitions, plan_.partitions + 1};
  for (std::size_t row = 0; !plan_.unwanted.empty() && row < chosen.size(); ++row) {
    if (plan_.unwanted[chosen[row]]) chosen[row] = beyond.first;
  }
  Inserter& inserter = inserters_[thread_index()];
  if (!inserter.partitioner) inserter.partitioner.emplace(plan_.layout, beyond.end);
  Partitioner& partitioner = *inserter.partitioner;
  partitioner.count(chosen, rows);

  // What leaves is dealt into memory that stays in cache, and copied from there into messages that batches share.
  const auto peer_at = [&](int step) { return (transport_.rank() + step) % transport_.ranks(); };
  std::vector<std::size_t> starts{0};
  for (int step = 1; step < transport_.ranks(); ++step) {
    starts.push_back(starts.back() + partitioner.chunk_bytes(range_of(peer_at(step))));
  }
  resize_discarding(inserter.leaving, starts.back() + partitioner.chunk_bytes(beyond));
  char* const leaving = inserter.leaving.data();
  for (int step = 1; step < transport_.ranks(); ++step) {
    partitioner.lay_out(range_of(peer_at(step)), leaving + starts[step - 1]);
  }
  partitioner.lay_out(beyond, leaving + starts.back());
  std::optional<ChunkStore::Draft> own;
  if (store_.range().size() > 0) {
    own = store_.allocate(partitioner.chunk_bytes(store_.range()));
    partitioner.lay_out(store_.range(), own->bytes);
  }
  partitioner.scatter(rows);

  if (own) store_.add(label, *own);
  for (int step = 1; step < transport_.ranks(); ++step) {
    const PartitionRange range = range_of(peer_at(step));
    if (range.size() == 0) continue;
    exchange_->send(peer_at(step), label, partitioner.volume(range).rows,
                    {leaving + starts[step - 1], leaving + starts[step]});
  }
}

void Shuffler::insert(Label label, std::span<std::uint32_t> chosen, const Columns& columns) {
  deal(label, chosen, columns);
}

void Shuffler::insert(Label label, std::span<std::uint32_t> chosen, std::span<const Record> records) {
  deal(label, chosen, records);
}

Traffic Shuffler::finish_input() {
  inserters_.clear();
  const Traffic traffic = exchange_ ? exchange_->finish() : Traffic();
  store_.seal();
  if (plan_.device != nullptr) make_room_on_device();
  return traffic;
}

}  // namespace fanfold::shuffle
