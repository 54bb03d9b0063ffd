#pragma once

#include <exception>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/spread/area.h"
#include "runtime/spread/journal_wire.h"

namespace fanfold::runtime::spread {

// Takes the pages of a task's journal to the loop's root. Any thread may call it. Waits throw if the task must end.
class Courier {
 public:
  virtual void send(Page page, std::string_view bytes) = 0;
  // Returns at once, unless too much is waiting for its turn at the root, and some of it is this task's.
  virtual void wait_for_room() = 0;
  // Until all the task's pages have taken effect. Gives the answer to the last, which used a file.
  virtual std::string wait_for_answer() = 0;

 protected:
  ~Courier() = default;
};

// Writes the journals of the tasks that one worker runs away from the root, one task after another.
class RemoteJournal {
 public:
  explicit RemoteJournal(Courier& courier) : courier_(courier) {}

  void start();
  void record(const Deed& deed);
  // Changes this rank's copy of an in-place result, which must outlive the task.
  void update_in_place(Register slot, const Value& target, const PartUpdate& update);
  // Has the root read or write a file, when it is the task's turn.
  Value use_file(const Operator& op, std::span<Value* const> operands);
  // Throws nothing that the task caused.
  void finish(const std::exception_ptr& error);
  // After that: the pages that travel as the task's result.
  net::Buffer take_last_pages() { return last_pages_.take(); }

  // For another thread, now and then, so that a long task's lines are not held back.
  void send_lines();

 private:
  struct Written {
    Register slot;
    const Value* target;
    WrittenAreas areas;
  };

  void send_deeds();
  static net::Buffer take_parts(Written& written);

  Courier& courier_;
  std::int64_t files_used_ = 0;
  net::WireWriter last_pages_;

  std::mutex writing_;  // for the workers of inner loops
  std::vector<Written> written_;

  std::mutex mutex_;
  net::WireWriter deeds_;
  DeedCount sent_;
  DeedCount recorded_;
};

}  // namespace fanfold::runtime::spread
