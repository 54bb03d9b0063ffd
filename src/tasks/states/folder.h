#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/function_ref.h"
#include "tasks/states/store.h"

// The folder that a job's runners share, with a file for each state. `job` tells one job's files from another's.
// Everything here throws JobError, and leaves alone the files whose names are not those of states.
namespace fanfold::tasks {

// "the states of batch 3 after cycle 7"
std::string describe(StateId id);
std::string state_path(const std::string& folder, StateId id);

// A state that has been written under a name of its own, which the destructor removes.
class UnpublishedState {
 public:
  UnpublishedState(const std::string& folder, std::uint64_t job, StateId id, std::string_view bytes, bool syncs = true);
  UnpublishedState(const UnpublishedState&) = delete;
  UnpublishedState& operator=(const UnpublishedState&) = delete;
  ~UnpublishedState();

  // Puts it on the disk itself if it `syncs`, and then in place of any other runner's copy.
  void publish();

 private:
  std::string path_;
  std::string draft_path_;  // empty once it is published
  bool syncs_;
  Descriptor file_;
};

net::Buffer read_state(const std::string& folder, std::uint64_t job, StateId id,
                       FunctionRef<net::Buffer(std::size_t bytes)> allocate);

// Reads batches 0 to `batches` - 1 of a cycle, in little memory, and throws for the first that is missing or damaged.
void verify_states(const std::string& folder, std::uint64_t job, std::int64_t cycle, std::int64_t batches);
// Removes the states of earlier cycles, and what killed runners left of them. Runners may be at work meanwhile. Call it
// only once the checkpoint that needs `cycle` is safe.
void remove_states_before(const std::string& folder, std::int64_t cycle, bool syncs = true);

}  // namespace fanfold::tasks
