#pragma once

#include <exception>
#include <vector>

#include "runtime/parfor.h"
#include "runtime/spread/inputs.h"

namespace fanfold::runtime::spread {

// One run of an outermost parallel loop by all the ranks of a script. Rank 0, the root, deals the tasks, and their
// journals take effect there in order. Then every rank is given the outcome, or the error.
class SpreadLoop {
 public:
  // For a team whose loop can run in parallel.
  explicit SpreadLoop(Team& team);
  ~SpreadLoop();

  void run();

 private:
  // What a rank did in one round.
  struct Tally {
    std::int64_t iterations = 0;
    Clock::rep busy = 0;
    std::int64_t has_drawn = 0;
  };

  [[nodiscard]] bool is_root() const;
  bool is_better_unspread();
  void spread(Partitioning* partitioning);
  // `ranges` has the blocks of each rank, or one range for all.
  Tally run_round(const std::vector<Task>& ranges);
  Tally run_workers(std::int64_t workers, FunctionRef<std::optional<Task>(Task previous, Clock::duration took)> next);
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
