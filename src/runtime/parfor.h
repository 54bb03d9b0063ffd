#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/interpreter.h"
#include "runtime/shared_variables.h"

namespace fanfold::runtime {

class Team;
namespace spread {
class ElasticLoops;
class Partitioning;
class RemoteJournal;
class Runner;
class SpreadLoop;
}  // namespace spread

// Runs iterations of its team's loop on one thread, in a frame of its own.
class Worker final : public SharedVariables::Outer {
 public:
  Worker(Team& team, std::int64_t number);

  // The worker whose context this is, if the calling thread is running one of its iterations. A program that an
  // iteration starts, as `eval` does, takes its turns through it.
  static Worker* with_context(const Context& context);
  [[nodiscard]] int nesting() const { return interpreter_.nesting(); }

  // Tasks are run between these two.
  void join();
  void leave();
  [[nodiscard]] bool has_joined() const { return interpreter_.has_frame(); }
  // Throws nothing: an error goes to the sequencer.
  void run(Task task);

  // For the interpreter, while it runs an iteration.
  void record(Deed deed) override;
  void update_in_place(Register slot, const Value& target, const PartUpdate& update) override;
  // Whether its updates in place must also reach another rank.
  [[nodiscard]] bool reports_to_root() const { return outermost_->remote_ != nullptr; }
  // Of a split matrix, which the outermost loop has partitioned.
  [[nodiscard]] Matrix read_piece(const Matrix& matrix, const PartUpdate& part) const;
  [[nodiscard]] const SharedVariables& variables() const override;
  // Throws if an earlier iteration of this loop or of an enclosing one has failed.
  void check_wanted() const;
  // Whether a file that this iteration reads could be written by an earlier one.
  [[nodiscard]] bool must_read_in_turn() const;
  // Waits until all earlier iterations have finished, those of enclosing loops too. Gives the job's own context.
  Context& wait_for_turn();
  // Has the loop's root read or write a file, unless this is the root. Needs the turn.
  std::optional<Value> use_file_at_root(const Operator& op, std::span<Value* const> operands);

 private:
  void run_iteration(std::int64_t iteration);

  Team& team_;
  std::int64_t number_;
  Context context_;
  Interpreter interpreter_;
  Value* frame_ = nullptr;
  Task task_;
  Journal journal_;
  spread::RemoteJournal* remote_ = nullptr;  // which takes its place if the loop's root is another rank
  Worker* outermost_ = this;                 // of those that it works within
  std::vector<Value> latest_;                // of the loop's kept variables, within the task
};

// Runs the parallel loops that one interpreter meets. It keeps its workers, so a small loop costs no allocation.
class Team {
 public:
  explicit Team(Interpreter& owner);

  // Runs the loop in the owner's present frame, or returns false if it has to run as a plain loop. Which of the two
  // depends on the program's values alone.
  bool run(const ParallelLoop& loop, std::int64_t first, std::int64_t last, std::int64_t step);

  // For a spread::Runner. A team that runs no loop of its own can open one whose root is in another process.
  void open_copy(const ParallelLoop& loop, const Iterations& iterations, std::uint64_t random_key);
  // Between these two, so many workers run tasks, and their journals go to the runner's if there is one.
  void serve(spread::Runner* runner, std::int64_t workers);
  void stop_serving();
  // Says whether any iteration so far has drawn random numbers.
  bool run_task(std::int64_t number, Task task);
  [[nodiscard]] std::int64_t blocks() const { return iterations_.blocks(); }
  Sequencer& sequencer() { return sequencer_; }

 private:
  friend class Worker;
  friend class spread::ElasticLoops;
  friend class spread::SpreadLoop;

  void open();
  // Runs all of the open loop on this rank.
  void run_here();
  void run_blocks();
  std::int64_t run_alone(std::int64_t blocks, Clock::time_point until);
  void run_together(Task rest, std::int64_t workers);
  [[nodiscard]] TaskPartitioner tasks_for(Task range, std::int64_t workers) const;
  Worker& worker(std::int64_t number);

  Interpreter& owner_;
  int nesting_;  // how many teams enclose this one
  SharedVariables variables_;
  Sequencer sequencer_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<char> was_brief_;  // by loop: whether its last run was too short for threads to help

  // Of the loop that is running.
  const ParallelLoop* loop_ = nullptr;
  Iterations iterations_;
  spread::Runner* runner_ = nullptr;  // if its root is another rank
  spread::Partitioning* partitioning_ = nullptr;
  std::uint64_t random_key_ = 0;
  std::atomic<bool> has_drawn_ = false;
  std::atomic<Clock::rep> longest_preparation_ = 0;
};

}  // namespace fanfold::runtime
