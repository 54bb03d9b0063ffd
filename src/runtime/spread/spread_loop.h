#pragma once

#include <exception>
#include <vector>

#include "runtime/parfor.h"
#include "runtime/spread/inputs.h"
#include "runtime/spread/supply.h"

namespace fanfold::runtime::spread {

// One run of an outermost parallel loop by all the ranks of a script. Rank 0, the root, queues the tasks, and their
// journals take effect there in order. Then every rank is given the outcome, or the error.
class SpreadLoop {
 public:
  // For a team whose loop can run in parallel.
  explicit SpreadLoop(Team& team);
  ~SpreadLoop();

  void run();

 private:
  // What all ranks did in one round, as the root knows it.
  struct Tally {
    Clock::rep busy = 0;
    std::int64_t has_drawn = 0;
  };

  [[nodiscard]] bool is_root() const;
  void spread(Partitioning* partitioning);
  // `ranges` has the blocks of each rank, or one range for all.
  Tally run_round(const std::vector<Task>& ranges);
  // The root does both at once.
  Tally serve(std::vector<Supply> supplies, std::span<const std::int64_t> workers);
  void work(std::int64_t workers);
  // Throws the loop's error on every rank.
  void end_round(Tally own, bool is_last);
  void share_cells(Matrix& result);
  void share_values(const std::vector<Register>& slots);

  Team& team_;
  const ParallelLoop& loop_;
  Context& context_;
  split::Ranks& ranks_;
  net::Collectives& all_;
  History& history_;
  Value* frame_;

  std::vector<Index> threads_;  // by rank
  Clock::duration busy_{};      // of all workers on all ranks
  Index shared_bytes_ = 0;
};

}  // namespace fanfold::runtime::spread
