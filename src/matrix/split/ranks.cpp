#include "matrix/split/ranks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/memory.h"

namespace fanfold::split {

void out_of_step(int rank) {
  fail<JobError>("rank {} is out of step: all ranks need the same script, arguments, files and type of CPU", rank);
}

void Ranks::exchange(std::span<const std::string_view> outgoing, std::span<const std::span<char>> incoming) {
  exchange(outgoing, [&](int from, std::uint64_t total, std::uint64_t offset, std::string_view bytes) {
    if (total != incoming[from].size()) out_of_step(from);
    std::ranges::copy(bytes, incoming[from].data() + offset);
  });
}

std::vector<Index> Ranks::all_gather(std::span<const Index> own) {
  std::vector<Index> all(own.size() * count_);
  std::vector<std::span<char>> places(count_);
  for (int rank = 0; rank < count_; ++rank) places[rank] = room_of(all.data() + (rank * own.size()), std::ssize(own));
  exchange(std::vector(count_, bytes_of(own.data(), std::ssize(own))), places);
  return all;
}

Index Ranks::sum(Index own) {
  const std::vector<Index> all = all_gather(own);
  return std::reduce(all.begin(), all.end());
}

std::string Ranks::broadcast(int from, std::string_view bytes) {
  std::string arrived;
  exchange(std::vector(count_, own_ == from ? bytes : std::string_view()),
           [&](int sender, std::uint64_t total, std::uint64_t /*offset*/, std::string_view piece) {
             if (sender != from && total != 0) out_of_step(sender);
             arrived += piece;
           });
  return arrived;
}

void Ranks::note_gathering(std::string_view who, const Matrix& matrix, Index bytes) {
  if (std::cmp_greater(bytes, memory_)) {
    fail<JobError>("`{}` needs {} of a split {} matrix on every rank, but a rank may gather only {}; raise --memory",
                   who, size_text(bytes), matrix.shape_text(), size_text(memory_));
  }
  Gathered& tally = gathered_[std::string(who)];
  ++tally.times;
  tally.bytes += bytes;
}

void Ranks::add_held_bytes(Index change) noexcept {
  const Index held = held_ += change;
  for (Index most = most_held_; most < held && !most_held_.compare_exchange_weak(most, held);) {
  }
}

}  // namespace fanfold::split
