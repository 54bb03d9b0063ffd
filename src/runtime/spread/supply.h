#pragma once

#include <map>

#include "runtime/bytecode.h"
#include "runtime/task_partitioner.h"

namespace fanfold::runtime::spread {

// The blocks of a range that have not been made into tasks yet. While tasks are so brief that a round trip to the root
// would show, it gives several of its partitioner's as one.
class Supply {
 public:
  // Ends by first blocks.
  using Stretches = std::map<std::int64_t, std::int64_t>;

  // It leaves out the blocks of `skipped`, which must not overlap.
  Supply(TaskPartitioner partitioner, Task range, std::int64_t workers, Stretches skipped = {})
      : partitioner_(partitioner), rest_(range), cut_at_(range.begin), workers_(workers), skipped_(std::move(skipped)) {
    skip();
  }

  [[nodiscard]] Task rest() const { return rest_; }
  [[nodiscard]] bool is_empty() const { return rest_.begin >= rest_.end; }

  // Needs one that is not empty.
  Task take() {
    const std::int64_t least = std::clamp<std::int64_t>((rest_.end - rest_.begin) / (2 * workers_), 1, worthwhile_);
    while (cut_at_ < rest_.begin + least) cut_at_ = partitioner_.next().value_or(rest_).end;
    const Task task{rest_.begin, skipped_.empty() ? cut_at_ : std::min(cut_at_, skipped_.begin()->first)};
    rest_.begin = task.end;
    skip();
    return task;
  }

  void note(Task task, Clock::duration took) {
    const std::int64_t blocks = task.end - task.begin;
    if (took < kBrief) worthwhile_ = std::max(worthwhile_, 2 * blocks);
    if (took > 4 * kBrief) worthwhile_ = std::clamp<std::int64_t>(blocks / (took / kBrief), 1, worthwhile_);
  }

 private:
  static constexpr Clock::duration kBrief = std::chrono::milliseconds(2);

  void skip() {
    for (; !skipped_.empty() && skipped_.begin()->first == rest_.begin; skipped_.erase(skipped_.begin()))
      rest_.begin = skipped_.begin()->second;
  }

  TaskPartitioner partitioner_;
  Task rest_;
  std::int64_t cut_at_;  // the end of the partitioner's last task
  std::int64_t workers_;
  Stretches skipped_;
  std::int64_t worthwhile_ = 1;  // blocks
};

}  // namespace fanfold::runtime::spread
