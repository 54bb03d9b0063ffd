#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/bytecode.h"
#include "runtime/part_update.h"
#include "runtime/task_partitioner.h"

namespace fanfold::runtime {

// Something that an iteration did, which must take effect in the order of the iterations.
struct Deed {
  enum class Is : std::uint8_t {
    line,         // to print
    update,       // of part of the variable in `slot`
    partial_sum,  // of the variable in `slot`, over one block
    latest,       // value of the variable in `slot`
  };
  Is is;
  Register slot = 0;
  PartUpdate what;  // the others use only its value
};

// A task's deeds that have not taken effect yet.
struct Journal {
  std::vector<Deed> deeds;
  std::int64_t bytes = 0;
  std::exception_ptr error;  // which ended the task
};

// Lets the deeds of tasks that run side by side take effect in order, one at a time. It is a task's turn when all
// before it have finished. Tasks must start in order, so that one which waits for its turn waits for running ones.
class Sequencer {
 public:
  class Target {
   public:
    virtual void carry_out(Deed& deed) = 0;

   protected:
    ~Target() = default;
  };

  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  static constexpr std::int64_t kBeforeAll = -1;
  static constexpr std::int64_t kMostWaitingBytes = std::int64_t{64} << 20;

  explicit Sequencer(Target& target) : target_(target) {}

  // Once no task runs: gets ready for a loop that starts at block 0, and gives the lowest task's error, if any.
  std::exception_ptr reset();

  // Any thread may call the rest, for the task that it runs.
  void record(Task task, Journal& journal, Deed deed);
  // Carries out the journal if it is the task's turn. Otherwise it waits for that only if journals have grown large.
  void keep_up(Task task, Journal& journal) {
    if (!journal.deeds.empty()) catch_up(task, journal);
  }
  // Carries out the journal. Throws if an earlier task fails meanwhile.
  void wait_for_turn(Task task, Journal& journal);
  // Empties the journal.
  void finish(Task task, Journal& journal);

  // Throws if an earlier task has failed, so that this one no longer matters.
  void check_wanted(Task task) const;
  [[nodiscard]] bool is_wanted(Task task) const { return task.begin <= failed_at(); }
  [[nodiscard]] bool has_failed() const { return failed_at() != kNever; }
  [[nodiscard]] std::int64_t failed_at() const { return failed_at_.load(std::memory_order_relaxed); }
  // Tasks that start after this block no longer matter.
  void stop_after(std::int64_t block);
  // The first block of the task whose turn it is.
  [[nodiscard]] std::int64_t turn() const { return turn_.load(std::memory_order_acquire); }

 private:
  struct Finished {
    Task task;
    Journal journal;
  };

  [[nodiscard]] bool has_turn(Task task) const { return turn() == task.begin; }
  void catch_up(Task task, Journal& journal);
  void carry_out(Journal& journal);

  Target& target_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::int64_t> turn_ = 0;
  std::atomic<std::int64_t> failed_at_ = kNever;
  std::atomic<std::int64_t> waiting_bytes_ = 0;  // in finished_
  std::map<std::int64_t, Finished> finished_;    // before their turn
  std::exception_ptr error_;
};

}  // namespace fanfold::runtime
