#pragma once

#include <deque>
#include <map>

#include "runtime/shared_variables.h"
#include "runtime/spread/journal_wire.h"

namespace fanfold::runtime::spread {

// Lets the journals of tasks on other ranks take effect at the root, in turn with those of its own. One thread uses it
// at a time.
class Collector {
 public:
  // Told of each page that has taken effect, with the error if it was a `write` that failed.
  using Receipt = std::function<void(net::Rank runner, Task task, std::int64_t bytes, const std::exception_ptr&)>;

  // `context` is the job's own, in which files are written.
  Collector(Sequencer& sequencer, SharedVariables& variables, Context& context, Receipt receipt)
      : sequencer_(sequencer), variables_(variables), context_(context), receipt_(std::move(receipt)) {}

  void expect(Task task, net::Rank runner) { tasks_[task.begin] = {task, runner}; }
  void add(net::Rank runner, std::int64_t first_block, Page page, net::Buffer bytes);
  // To be called whenever a page has come or a task has finished.
  void catch_up();

 private:
  struct Remote {
    Task task;
    net::Rank runner = 0;
    std::deque<std::pair<Page, net::Buffer>> pages;
  };

  // Gives the error of a `write`, or that which ended the task.
  std::exception_ptr carry_out(Page page, net::WireReader in);

  Sequencer& sequencer_;
  SharedVariables& variables_;
  Context& context_;
  Receipt receipt_;
  std::map<std::int64_t, Remote> tasks_;  // by first block, until they have had their turn
};

}  // namespace fanfold::runtime::spread
