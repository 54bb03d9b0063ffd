#include "matrix/split/ranks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "matrix/sparse/csr.h"

namespace fanfold::split {

void out_of_step(int rank) {
  fail<JobError>("rank {} is out of step: all ranks need the same script, arguments, files and type of CPU", rank);
}

Index bytes_in(const Matrix& matrix) {
  constexpr Index kEntryBytes = sizeof(double) + sizeof(sparse::Column);
  return matrix.is_sparse() ? (matrix.entries() * kEntryBytes) + (matrix.rows() * Index{sizeof(Index)})
                            : matrix.size() * Index{sizeof(double)};
}

std::vector<RowRange> Ranks::rows_of_each(Index rows) const {
  std::vector<RowRange> owned(count_);
  for (int rank = 0; rank < count_; ++rank) owned[rank] = rows_of(rank, rows);
  return owned;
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

std::vector<std::string> Ranks::all_gather(std::string_view own) {
  std::vector<std::string> all(count_);
  exchange(std::vector(count_, own), [&](int from, std::uint64_t /*total*/, std::uint64_t /*offset*/,
                                         std::string_view piece) { all[from] += piece; });
  return all;
}

std::string Ranks::broadcast(int from, std::string_view bytes) {
  return std::move(all_gather(own_ == from ? bytes : std::string_view())[from]);
}

void Ranks::note_gathering(std::string_view who, const Matrix& matrix) {
  const Index bytes = bytes_in(matrix);
  if (std::cmp_greater(bytes, memory_)) {
    fail<JobError>("`{}` needs a split {} matrix whole, which takes {}, but a rank may gather only {}; raise --memory",
                   who, matrix.shape_text(), size_text(bytes), size_text(memory_));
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
