#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "jobs/apply/input.h"
#include "shuffle/grouper.h"
#include "shuffle/key_sorter.h"

namespace fanfold::jobs {

// The memory that groups take besides their records. What a function allocates cannot be known beforehand, and is
// taken to be as much again as its arguments.
struct GroupCosts {
  static constexpr std::size_t kPerGroup = shuffle::Grouper::kBytesPerKey;

  explicit GroupCosts(const ApplyInput& input)
      : per_row(shuffle::Grouper::kBytesPerRecord + (2 * input.cells_per_row() * sizeof(double)) +
                (input.layout().order_width != 0 ? shuffle::KeySorter::kBytesPerRecord : 0)) {}

  // However the rows fall into groups: in one, or each in its own.
  [[nodiscard]] std::size_t of_partition(std::uint64_t rows, std::uint64_t spilled_bytes) const {
    return spilled_bytes + (rows * std::max(per_row, shuffle::Grouper::kBytesPerRecord + kPerGroup));
  }

  std::size_t per_row;
};

}  // namespace fanfold::jobs
