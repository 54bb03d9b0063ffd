#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/spread/supply.h"

namespace fanfold::runtime::spread {

// Keeps the results of finished tasks for a later run of the same program.
class TaskRecord {
 public:
  virtual ~TaskRecord() = default;

  // The rest is about the loop whose number and values these pieces spell. Gives its tasks that are kept,
  // which lie within its `blocks` and do not overlap.
  virtual Supply::Stretches begin_loop(std::span<const std::string_view> description, std::int64_t blocks) = 0;
  virtual std::string recall(std::int64_t first_block) = 0;
  virtual void keep(Task task, std::span<const std::string_view> pieces) = 0;
};

}  // namespace fanfold::runtime::spread
