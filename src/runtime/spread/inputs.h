#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/spread/history.h"
#include "runtime/spread/partitioning.h"

namespace fanfold::runtime::spread {

// Makes the split matrices that an outermost loop captures fit for its iterations: each is partitioned, or gathered.
class SplitInputs {
 public:
  // Collective. Leaves the gathered ones in the frame.
  SplitInputs(const ParallelLoop& loop, Value* frame, const Iterations& iterations, Context& context);
  // Once the loop has captured them: puts back those that it does not change.
  void restore();

  // Null if there is nothing to partition.
  [[nodiscard]] Partitioning* partitioning() { return partitioning_ ? &*partitioning_ : nullptr; }
  // For -explain. Empty if nothing is split.
  [[nodiscard]] const std::string& decisions() const { return decisions_; }

 private:
  // These take a position among the captured variables.
  [[nodiscard]] bool can_partition(std::size_t captured) const;
  [[nodiscard]] const ir::Parfor::Result* as_result(std::size_t captured) const;
  void partition(const std::vector<std::size_t>& captured, const Iterations& iterations, Context& context);
  void note(std::size_t captured, std::string_view decision);

  const ParallelLoop& loop_;
  const History& history_;
  Value* frame_;
  std::optional<Partitioning> partitioning_;
  std::vector<std::pair<Register, Value>> originals_;
  std::string decisions_;
};

}  // namespace fanfold::runtime::spread
