#pragma once

#include <vector>

#include "pool/store/job.h"

namespace fanfold::pool {

// Which of one node's CPUs and GPUs are free. Tasks share a CPU only where some have asked for fractions.
class Devices {
 public:
  explicit Devices(const sched::Resources& capacity);

  void note_held(const Task& task);
  // The scheduler has seen to it that there is enough.
  void assign(const sched::Resources& request, Task& task);

 private:
  [[nodiscard]] int cpu_for(std::int64_t wanted) const;

  std::vector<int> cpu_room_;  // in thousandths
  std::vector<bool> is_gpu_held_;
};

}  // namespace fanfold::pool
