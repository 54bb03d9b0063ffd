#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/shared_variables.h"
#include "runtime/spread/journal_wire.h"
#include "tasks/task.h"

namespace fanfold::runtime::spread {

// Lets the journals of tasks on other ranks take effect at the root, in turn with those of its own. Pages may come from
// several runs of one task. One thread uses it at a time.
class Collector {
 public:
  // Of a task that is still running.
  struct Sender {
    net::Rank runner;
    tasks::TaskId task;
  };
  // Told of each such page once it is done with. There is an answer if it used a file, unless it came too late.
  using Receipt = std::function<void(Sender sender, std::int64_t bytes, std::string_view answer)>;

  // `context` is the job's own, in which files are used.
  Collector(Sequencer& sequencer, SharedVariables& variables, Context& context, Receipt receipt)
      : sequencer_(sequencer), variables_(variables), context_(context), receipt_(std::move(receipt)) {}

  // Takes all the pages that are left in `in`. Says whether they end the task with an error.
  bool add(Task task, net::WireReader& in, std::optional<Sender> sender = {});
  // For a task that an earlier run has finished. It would be waited for in vain if its last page were missing.
  void add_recalled(Task task, net::WireReader& in);
  // To be called whenever pages have come or a task has finished.
  void catch_up();
  [[nodiscard]] std::int64_t waiting_bytes() const { return waiting_bytes_; }

 private:
  struct Waiting {
    Page page;
    std::string bytes;
    std::optional<Sender> sender;
  };
  struct Remote {
    Task task;
    std::deque<Waiting> pages;
    DeedCount done;
    // To its uses of files. A second run gets the same ones, whatever the first has written since.
    std::vector<std::string> answers;
  };

  // Gives the error that ended the task.
  std::exception_ptr carry_out(Remote& remote, const Waiting& waiting);
  void carry_out_deeds(Remote& remote, net::WireReader& in);
  const std::string& use_file(Remote& remote, net::WireReader& in, bool is_recalled);
  void release(const Waiting& waiting, std::string_view answer = {});

  Sequencer& sequencer_;
  SharedVariables& variables_;
  Context& context_;
  Receipt receipt_;
  std::map<std::int64_t, Remote> tasks_;  // by first block, until they have had their turn
  std::int64_t waiting_bytes_ = 0;
};

}  // namespace fanfold::runtime::spread
