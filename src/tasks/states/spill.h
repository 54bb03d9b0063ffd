#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/spill_file.h"
#include "tasks/states/buffer_pool.h"

namespace fanfold::tasks {

// Where a runner without a shared folder keeps the states that its cache has no room for: an unnamed file for each
// cycle. Any thread may call any method.
class SpilledStates {
 public:
  explicit SpilledStates(std::string folder) : folder_(std::move(folder)) {}

  void write(StateId id, const net::Buffer& state);
  [[nodiscard]] bool has(StateId id) const;
  [[nodiscard]] bool has_before(std::int64_t cycle) const;
  // Throws JobError if it has no such state.
  net::Buffer read(StateId id, BufferPool& pool) const;
  void drop_before(std::int64_t cycle);

 private:
  struct Place {
    std::shared_ptr<SpillFile> file;
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };

  std::string folder_;
  mutable std::mutex mutex_;
  std::map<std::int64_t, std::shared_ptr<SpillFile>> files_;
  std::map<StateId, Place> places_;
};

}  // namespace fanfold::tasks
