#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "ir/program.h"

namespace fanfold::runtime {

// Blocks [begin, end) of a parallel loop's iterations, which one worker runs in order.
struct Task {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// The iterations of one run of a loop, numbered from 0, and their blocks.
struct Iterations {
  // Unsigned, because the product alone may overflow.
  [[nodiscard]] std::int64_t counter(std::int64_t iteration) const {
    const std::uint64_t offset = static_cast<std::uint64_t>(iteration) * static_cast<std::uint64_t>(step);
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + offset);
  }
  [[nodiscard]] std::int64_t blocks() const { return block_size == 1 ? count : (count + block_size - 1) / block_size; }
  // The first of a task, and the one after its last.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> within(Task task) const {
    return {std::min(count, task.begin * block_size), std::min(count, task.end * block_size)};
  }

  std::int64_t first = 0;
  std::int64_t step = 0;
  std::int64_t count = 0;
  std::int64_t block_size = 1;
};

// Cuts a range into tasks, from its start on. One thread uses it at a time.
class TaskPartitioner {
 public:
  using Tasks = ir::Parfor::Tasks;

  // `size` is that of fixed tasks, or the bound on factoring's.
  TaskPartitioner(Tasks kind, std::int64_t size, Task range, std::int64_t workers)
      : kind_(kind), size_(size), rest_(range), workers_(workers) {}

  std::optional<Task> next() {
    const std::int64_t left = rest_.end - rest_.begin;
    if (left == 0) return std::nullopt;
    const std::int64_t begin = rest_.begin;
    rest_.begin += std::min(left, next_size(left));
    ++made_;
    return Task{begin, rest_.begin};
  }

 private:
  std::int64_t next_size(std::int64_t left) {
    const auto share = [&](std::int64_t parts) { return (left + parts - 1) / parts; };
    // Factoring hands out half of what is left in each wave, so that the last tasks are small.
    if (made_ % workers_ == 0) wave_size_ = share(2 * workers_);
    switch (kind_) {
      case Tasks::naive: return 1;
      case Tasks::fixed: return size_;
      case Tasks::even: return share(workers_ - made_);
      case Tasks::factoring_at_least: return std::max(wave_size_, size_);
      case Tasks::factoring_at_most: return std::min(wave_size_, size_);
      case Tasks::automatic:
      case Tasks::factoring: break;
    }
    return wave_size_;
  }

  Tasks kind_;
  std::int64_t size_;
  Task rest_;
  std::int64_t workers_;
  std::int64_t made_ = 0;
  std::int64_t wave_size_ = 0;
};

}  // namespace fanfold::runtime
