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
      store_(range_of(transport.rank()), plan_.memory - window_of(transport, plan_.memory), plan_.spill_folder,
             std::max(1, kSpillFiles / transport.ranks())),
      inserters_(thread_count()) {
  plan_.exchange.window = window_of(transport, plan_.memory);
  if (transport.ranks() > 1) exchange_ = std::make_unique<Exchange>(transport, store_, plan_.exchange);
}

PartitionRange Shuffler::range_of(net::Rank rank) const {
  const PartitionRange all{0, plan_.partitions};
  if (plan_.all_to_first_rank) return rank == 0 ? all : PartitionRange{};
  return all.share(rank, transport_.ranks());
}

template <class Rows>
void Shuffler::deal(Label label, std::span<std::uint32_t> chosen, const Rows& rows) {
  const trace::Scope partitioning(kPartition, std::ssize(chosen));
  throw_any_failure();
  // Unwanted rows go to a partition beyond the last, which nobody keeps.
  const PartitionRange beyond{plan_.partitions, plan_.partitions + 1};
  for (std::size_t row = 0; !plan_.unwanted.empty() && row < chosen.size(); ++row) {
    if (plan_.unwanted[chosen[row]]) chosen[row] = beyond.first;
  }
  Inserter& inserter = inserters_[thread_index()];
  if (!inserter.partitioner) inserter.partitioner.emplace(plan_.layout, beyond.end);
  Partitioner& partitioner = *inserter.partitioner;
  partitioner.count(chosen, rows);
  resize_discarding(inserter.dropped, partitioner.chunk_bytes(beyond));
  partitioner.lay_out(beyond, inserter.dropped.data());

  std::optional<ChunkStore::Draft> own;
  std::vector<net::Buffer> messages(transport_.ranks());
  for (net::Rank rank = 0; rank < transport_.ranks(); ++rank) {
    const PartitionRange range = range_of(rank);
    if (range.size() == 0) continue;
    if (rank == transport_.rank()) {
      own = store_.allocate(partitioner.chunk_bytes(range));
      partitioner.lay_out(range, own->bytes);
    } else {
      messages[rank] = Exchange::message_for(partitioner.chunk_bytes(range));
      partitioner.lay_out(range, Exchange::chunk_in(messages[rank]));
    }
  }
  partitioner.scatter(rows);

  if (own) store_.add(label, *own);
  for (int step = 1; step < transport_.ranks(); ++step) {
    const net::Rank to = (transport_.rank() + step) % transport_.ranks();
    if (!messages[to].empty())
      exchange_->send(to, label, partitioner.volume(range_of(to)).rows, std::move(messages[to]));
  }
}

void Shuffler::insert(Label label, std::span<std::uint32_t> chosen, const Columns& columns) {
  deal(label, chosen, columns);
}

void Shuffler::insert(Label label, std::span<std::uint32_t> chosen, std::span<const Record> records) {
  deal(label, chosen, records);
}

void Shuffler::finish_input() {
  inserters_.clear();
  if (exchange_) exchange_->finish();
  store_.seal();
}

void Shuffler::throw_any_failure() {
  if (exchange_) exchange_->throw_any_failure();
}

}  // namespace fanfold::shuffle
