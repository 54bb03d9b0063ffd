#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "base/spill_file.h"
#include "net/in_process.h"
#include "shuffle/shuffler.h"
#include "table/keys/hash.h"

namespace fanfold::shuffle {

// Records whose heads are their numbers.
inline RecordLayout numbered_layout(std::size_t key_width) { return {.head_bytes = 8, .key_width = key_width}; }

inline std::uint32_t partition_for(const std::string& key, std::uint32_t partitions) {
  return table::partition_of(table::hash_key(key.data(), key.size()), partitions);
}

inline ShufflePlan plan_for(std::size_t key_width, std::uint32_t partitions, std::size_t memory = 1 << 30) {
  return {.layout = numbered_layout(key_width),
          .partitions = partitions,
          .memory = memory,
          .spill_folder = spill_folder("")};
}

inline void insert_batch(Shuffler& shuffler, std::span<const std::string> keys, std::size_t first_row) {
  table::EncodedKeys packed{.width = shuffler.plan().layout.key_width};
  std::vector<std::uint32_t> chosen;
  for (const std::string& key : keys) {
    packed.starts.push_back(packed.bytes.size());
    packed.bytes.insert(packed.bytes.end(), key.begin(), key.end());
    packed.ends.push_back(packed.bytes.size());
    chosen.push_back(partition_for(key, shuffler.plan().partitions));
  }
  const auto write_numbers = [&](std::size_t first, std::span<char* const> heads, std::span<char*> /*tails*/) {
    for (std::uint64_t row = first_row + first; char* head : heads) {
      std::memcpy(head, &row, sizeof row);
      ++row;
    }
  };
  const auto start = static_cast<std::int64_t>(first_row);
  shuffler.insert({start, start + std::ssize(keys)}, chosen, {packed, {}, {}, write_numbers});
}

// This rank's share of the batches, from several threads, last first.
inline void insert_all(Shuffler& shuffler, const net::Transport& transport, std::span<const std::string> keys,
                       std::size_t batch_rows) {
  const std::size_t batches = (keys.size() + batch_rows - 1) / batch_rows;
  parallel_for(static_cast<std::int64_t>(batches), [&](std::size_t turn) {
    if (static_cast<net::Rank>(turn % transport.ranks()) != transport.rank()) return;
    const std::size_t first = (batches - 1 - turn) * batch_rows;
    insert_batch(shuffler, keys.subspan(first, std::min(batch_rows, keys.size() - first)), first);
  });
  shuffler.finish_input();
}

inline void run_ranks(int ranks, FunctionRef<void(net::Transport&)> job) {
  run_with_threads(2 * ranks + 2, [&] { net::run_in_process(ranks, job); });
}

}  // namespace fanfold::shuffle
