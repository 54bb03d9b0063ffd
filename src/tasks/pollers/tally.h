#pragma once

#include <atomic>
#include <cstdint>

namespace fanfold::tasks {

enum class PollOutcome : std::uint8_t { task, empty, failed };

struct PollCounts {
  bool operator==(const PollCounts&) const = default;

  std::uint32_t tasks = 0;
  std::uint32_t empties = 0;
};

// Both counts share one atomic, so a round reads a consistent pair and loses no poll. Any thread may call any method.
class PollTally {
 public:
  // A count stops here. The room above it takes the adds of threads that race, so one half never spills into the other.
  static constexpr std::uint32_t kMost = std::uint32_t{1} << 31;

  explicit PollTally(PollCounts start = {}) : packed_((kEmpty * start.empties) + start.tasks) {}

  // Any other outcome than a task or an empty answer says nothing about demand.
  void record(PollOutcome outcome) {
    const PollCounts seen = unpack(packed_.load(std::memory_order_relaxed));
    if (outcome == PollOutcome::task && seen.tasks < kMost) packed_ += 1;
    if (outcome == PollOutcome::empty && seen.empties < kMost) packed_ += kEmpty;
  }
  [[nodiscard]] PollCounts take() { return unpack(packed_.exchange(0)); }

 private:
  static constexpr std::uint64_t kEmpty = std::uint64_t{1} << 32;

  static PollCounts unpack(std::uint64_t packed) {
    return {static_cast<std::uint32_t>(packed % kEmpty), static_cast<std::uint32_t>(packed / kEmpty)};
  }

  std::atomic<std::uint64_t> packed_;
};

}  // namespace fanfold::tasks
