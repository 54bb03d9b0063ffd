#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "matrix/stripes.h"

namespace fanfold::split {

// The ranks that run one script in step, as one of them sees them. There are at least two. Whatever talks to the others
// is collective: all ranks call it, in the same order, on the thread that runs the script.
class Ranks {
 public:
  // Part of what a rank sent. A sender's pieces come in order, and cut no number in two.
  using Take = FunctionRef<void(int from, std::uint64_t total, std::uint64_t offset, std::string_view bytes)>;
  struct Gathered {
    std::int64_t times = 0;
    std::int64_t bytes = 0;
  };

  // `memory` is the most that may be gathered at once, and is the same on all ranks.
  Ranks(int own, int count, std::size_t memory) : own_(own), count_(count), memory_(memory) {}
  virtual ~Ranks() = default;

  [[nodiscard]] int own() const { return own_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] std::size_t memory() const { return memory_; }
  [[nodiscard]] bool is_root() const { return own_ == 0; }

  // Whether a matrix of this shape is split. Each rank then has some of its rows.
  [[nodiscard]] bool splits(Index rows, Index cols) const {
    return counted_cells(rows, cols) >= least_cells_ && Stripes(rows).count() >= count_;
  }
  [[nodiscard]] RowRange rows_of(int rank, Index rows) const { return Stripes(rows).rows_of(rank, count_); }
  [[nodiscard]] RowRange own_rows(Index rows) const { return rows_of(own_, rows); }
  [[nodiscard]] std::vector<RowRange> rows_of_each(Index rows) const;

  // Sends `outgoing[r]` to each rank r, itself included.
  virtual void exchange(std::span<const std::string_view> outgoing, Take take) = 0;
  // The same, into places of the lengths that are expected from each rank.
  void exchange(std::span<const std::string_view> outgoing, std::span<const std::span<char>> incoming);
  // Each rank's numbers, rank by rank. All give equally many.
  std::vector<Index> all_gather(std::span<const Index> own);
  std::vector<Index> all_gather(Index own) { return all_gather(std::span(&own, 1)); }
  Index sum(Index own);
  void barrier() { sum(0); }
  std::vector<std::string> all_gather(std::string_view own);
  std::string broadcast(int from, std::string_view bytes);

  // Counts that `who` is about to gather `matrix`, or throws the JobError that says it does not fit.
  void note_gathering(std::string_view who, const Matrix& matrix);
  [[nodiscard]] const std::map<std::string, Gathered, std::less<>>& gathered() const { return gathered_; }
  // Of split matrices, on this rank. Any thread may call it.
  void add_held_bytes(Index change) noexcept;
  [[nodiscard]] Index most_held_bytes() const { return most_held_; }

 private:
  int own_;
  int count_;
  std::size_t memory_;
  double least_cells_ = static_cast<double>(least_split_cells());
  std::map<std::string, Gathered, std::less<>> gathered_;
  std::atomic<Index> held_ = 0;
  std::atomic<Index> most_held_ = 0;
};

// What its cells or entries take up, on all ranks together.
Index bytes_in(const Matrix& matrix);

template <class Item>
std::string_view bytes_of(const Item* items, Index count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

template <class Item>
std::span<char> room_of(Item* items, Index count) {
  return {reinterpret_cast<char*>(items), count * sizeof(Item)};
}

// Throws the JobError for a message that is not what the ranks' common script calls for.
[[noreturn]] void out_of_step(int rank);

}  // namespace fanfold::split
