#include "pool/daemon/devices.h"

#include <algorithm>

namespace fanfold::pool {
namespace {

constexpr std::int64_t kWholeCpu = 1000;

std::int64_t amount_of(const sched::Resources& resources, const char* name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

}  // namespace

Devices::Devices(const sched::Resources& capacity) : is_gpu_held_(amount_of(capacity, sched::kGpu)) {
  for (std::int64_t left = amount_of(capacity, sched::kCpu); left > 0; left -= kWholeCpu) {
    cpu_room_.push_back(static_cast<int>(std::min(left, kWholeCpu)));
  }
}

// An earlier daemon may have offered more than this one does.
void Devices::note_held(const Task& task) {
  for (const auto& [cpu, share] : task.cpus) {
    if (cpu >= 0 && cpu < std::ssize(cpu_room_)) cpu_room_[cpu] -= share;
  }
  for (const int gpu : task.gpus) {
    if (gpu >= 0 && gpu < std::ssize(is_gpu_held_)) is_gpu_held_[gpu] = true;
  }
}

void Devices::assign(const sched::Resources& request, Task& task) {
  for (std::int64_t wanted = amount_of(request, sched::kCpu); wanted > 0;) {
    const int cpu = cpu_for(std::min(wanted, kWholeCpu));
    if (cpu < 0) break;
    const auto share = static_cast<int>(std::min<std::int64_t>(wanted, cpu_room_[cpu]));
    task.cpus[cpu] += share;
    cpu_room_[cpu] -= share;
    wanted -= share;
  }
  const std::int64_t gpus = amount_of(request, sched::kGpu);
  for (int gpu = 0; gpu < std::ssize(is_gpu_held_) && std::ssize(task.gpus) < gpus; ++gpu) {
    if (is_gpu_held_[gpu]) continue;
    is_gpu_held_[gpu] = true;
    task.gpus.push_back(gpu);
  }
}

// The tightest fit, which keeps whole CPUs whole, or else the one with the most room.
int Devices::cpu_for(std::int64_t wanted) const {
  const auto cost = [&](int room) { return room >= wanted ? room - wanted : (2 * kWholeCpu) - room; };
  const auto best = std::ranges::min_element(cpu_room_, {}, cost);
  return best == cpu_room_.end() || *best <= 0 ? -1 : static_cast<int>(best - cpu_room_.begin());
}

}  // namespace fanfold::pool
