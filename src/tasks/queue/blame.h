#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "tasks/queue/protocol.h"
#include "tasks/task.h"

namespace fanfold::tasks {

// Tells a task that kills its runners from one that was only with them when they died.
class Blame {
 public:
  // An unfinished task that a lost runner had.
  struct Held {
    TaskId task;
    bool had_started = false;  // as the root was told
    bool was_alone = false;
  };
  struct Verdict {
    TaskId task;
    int runners;  // that were lost while it is known to have run
  };

  explicit Blame(int tries) : tries_(tries) {}

  [[nodiscard]] std::optional<Verdict> record_loss(std::span<const Held> held);
  // The task has finished.
  void acquit(TaskId task);
  // No task so far will run again.
  void drop_suspects() { suspects_.clear(); }

  [[nodiscard]] Caution caution_for(TaskId task) const;

 private:
  struct Suspect {
    int runs_lost = 0;
    std::vector<std::shared_ptr<std::size_t>> losses;  // for each, how many of its suspects are left
  };

  int tries_;
  int losses_by_no_task_ = 0;
  std::unordered_map<TaskId, Suspect> suspects_;
};

}  // namespace fanfold::tasks
