#pragma once

#include <exception>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/spread/area.h"
#include "runtime/spread/journal_wire.h"

namespace fanfold::runtime::spread {

// Takes the pages of journals to the loop's root. Any thread may call it. Waits throw once the task no longer matters.
class Courier {
 public:
  virtual void send(Task task, Page page, std::string_view bytes) = 0;
  // Returns at once, unless too much is waiting for its turn at the root, and some of it is this task's.
  virtual void wait_for_room(Task task) = 0;
  // Until all the task's pages have taken effect. Throws the error of a `write` among them.
  virtual void wait_until_taken(Task task) = 0;

 protected:
  ~Courier() = default;
};

// Writes the journals of the tasks that one worker runs away from the root, one task after another.
class RemoteJournal {
 public:
  explicit RemoteJournal(Courier& courier) : courier_(courier) {}

  void start(Task task);
  void record(const Deed& deed);
  // Changes this rank's copy of an in-place result, which must outlive the task.
  void update_in_place(Register slot, const Value& target, const PartUpdate& update);
  void wait_for_turn();
  // Has the root write a file, when it is the task's turn.
  void write_file(std::span<Value* const> operands);
  // Throws nothing that the task caused.
  void finish(const std::exception_ptr& error);

  // For another thread, now and then, so that a long task's lines are not held back.
  void send_lines();

 private:
  struct Written {
    Register slot;
    const Value* target;
    WrittenAreas areas;
  };

  void send_deeds();
  void send_parts(Written& written);

  Courier& courier_;
  Task task_;
  bool has_turn_ = false;

  std::mutex writing_;  // for the workers of inner loops
  std::vector<Written> written_;

  std::mutex mutex_;
  net::WireWriter deeds_;
  bool has_lines_ = false;
};

}  // namespace fanfold::runtime::spread
