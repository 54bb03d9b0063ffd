#include "matrix/split/own_rows.h"

#include <algorithm>
#include <cstring>

namespace fanfold::split {

void add_up(std::span<Index> counts) {
  if (OwnRows::current() == nullptr) return;
  Ranks& ranks = OwnRows::current()->ranks;
  const std::vector own(counts.begin(), counts.end());
  std::ranges::fill(counts, 0);
  ranks.exchange(std::vector(ranks.count(), bytes_of(own.data(), std::ssize(own))),
                 [&](int from, std::uint64_t total, std::uint64_t offset, std::string_view bytes) {
                   if (total != counts.size_bytes()) out_of_step(from);
                   for (std::size_t at = 0; at < bytes.size(); at += sizeof(Index)) {
                     Index count = 0;
                     std::memcpy(&count, &bytes[at], sizeof count);
                     counts[(offset + at) / sizeof count] += count;
                   }
                 });
}

}  // namespace fanfold::split
