#pragma once

#include <algorithm>
#include <cstdint>

#include "matrix/random.h"

namespace fanfold::jobs {

// Of every member's state.
struct StateShape {
  static constexpr std::int64_t kMostValues = std::int64_t{1} << 40;
  // The means of a larger state would not be worth their columns.
  static constexpr std::int64_t kMostWithoutSummary = 64;

  bool operator==(const StateShape&) const = default;
  [[nodiscard]] std::int64_t values() const { return rows * cols; }
  [[nodiscard]] bool is_valid() const { return rows > 0 && cols > 0 && rows <= kMostValues / cols; }

  std::int64_t rows = 0;
  std::int64_t cols = 0;
};

// The members, counted from 0, in runs that are stepped, summed and stored together. The order of the sums follows from
// it, so it must never depend on the runners.
struct Batching {
  // Enough batches to spread slow members over many runners, and few enough that a task's cost is lost among quick
  // ones.
  static Batching of(std::int64_t members, StateShape shape) {
    constexpr std::int64_t kBatches = 64;
    constexpr std::int64_t kMostMembers = 4096;
    constexpr std::int64_t kMostValues = std::int64_t{1} << 17;
    if (members <= 2 * kBatches) return {members, 1};
    const std::int64_t most = std::clamp<std::int64_t>(kMostValues / shape.values(), 1, kMostMembers);
    return {members, std::min((members + kBatches - 1) / kBatches, most)};
  }

  [[nodiscard]] std::int64_t batches() const { return (members + size - 1) / size; }
  [[nodiscard]] std::int64_t first(std::int64_t batch) const { return batch * size; }
  [[nodiscard]] std::int64_t count(std::int64_t batch) const { return std::min(size, members - first(batch)); }

  std::int64_t members = 0;
  std::int64_t size = 0;
};

// Cycle 0 is init.
inline std::uint64_t seed_of_cycle(std::uint64_t seed, std::int64_t cycle) {
  return RandomStream::key_for(seed, cycle);
}

// Members count from 1 here, since 0 is the cycle's resampling.
inline std::uint64_t seed_of_turn(std::uint64_t seed, std::int64_t cycle, std::int64_t member) {
  return RandomStream::key_for(seed_of_cycle(seed, cycle), member);
}

}  // namespace fanfold::jobs
