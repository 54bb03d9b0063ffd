#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/native/slot_states.h"
#include "runtime/native/step_writer.h"

namespace fanfold::runtime::native {

// What is known wherever a loop's paths meet, by position.
using Joins = std::map<std::uint32_t, SlotStates>;

// The ways into a loop's kernel, through it and out of it, and the variables that carry the slots along them.
class Paths {
 public:
  // `live` is from live_slots. Fills in the inputs and exits of `translation`, and adds to `joins`.
  Paths(Extent loop, std::span<const std::vector<Register>> live, Joins& joins, StepWriter& steps,
        Translation& translation)
      : loop_(loop), live_(live), joins_(joins), steps_(steps), translation_(translation) {}

  SlotStates enter(const Value* frame, const Context& context);
  // A label that leads to `target`: that of the position if native code can go on there, and otherwise an exit's.
  int way_to(std::uint32_t target, const SlotStates& slots);
  int label_of(std::uint32_t position);
  // Starts the steps of a position that others jump to. Null if none that is reached does.
  const SlotStates* join_at(std::uint32_t position);
  void add_exit(int label, std::uint32_t position, const SlotStates& slots);
  // Completes the kernel.
  void finish();

  [[nodiscard]] SlotStates live_at(std::uint32_t position, const SlotStates& slots) const {
    return slots.only(live_[position - loop_.head]);
  }
  // The first of two: for its double, and for its kind.
  int variable_of(Register slot) { return variables_.try_emplace(slot, 2 * variables_.size()).first->second; }
  Translation::Input& input_of(int referent);

 private:
  Extent loop_;
  std::span<const std::vector<Register>> live_;
  Joins& joins_;
  StepWriter& steps_;
  Translation& translation_;
  std::map<Register, int> variables_;
  std::map<std::uint32_t, int> labels_;
  std::vector<int> exit_labels_;
};

}  // namespace fanfold::runtime::native
