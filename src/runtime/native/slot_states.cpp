#include "runtime/native/slot_states.h"

#include <algorithm>

namespace fanfold::runtime::native {

SlotStates SlotStates::only(std::span<const Register> live) const {
  SlotStates kept;
  for (const Register slot : live) {
    const auto found = states_.find(slot);
    kept[slot] = found != states_.end() ? found->second : State();
  }
  return kept;
}

bool SlotStates::merge(const SlotStates& other) {
  const auto referent = [](const auto& entry) { return entry.second.referent; };
  if (!std::ranges::equal(states_, other.states_, {}, referent, referent)) return false;
  for (const auto& [slot, state] : other.states_) {
    states_[slot].kinds = states_[slot].kinds | state.kinds;
    states_[slot].is_changed |= state.is_changed;
  }
  return true;
}

bool SlotStates::is_only_holder(Register slot, int referent) const {
  return std::ranges::none_of(
      states_, [&](const auto& entry) { return entry.first != slot && entry.second.referent == referent; });
}

Translation::Exit SlotStates::exit(std::uint32_t position, std::span<const Translation::Input> inputs,
                                   FunctionRef<int(Register)> variable_of) const {
  Translation::Exit exit{.position = position};
  for (const auto& [slot, state] : states_) {
    if (state.referent < 0 && state.is_changed) exit.saved.push_back({slot, state.kinds, variable_of(slot)});
  }
  for (const Translation::Input& input : inputs) {
    if (input.holds <= Holds::cell) continue;
    bool has_stayed = false;
    for (const auto& [slot, state] : states_) {
      if (state.referent != input.number) continue;
      has_stayed |= slot == input.slot;
      if (slot != input.slot) exit.copies.push_back({slot, input.slot});
    }
    if (!has_stayed) exit.emptied.push_back(input.slot);
  }
  return exit;
}

}  // namespace fanfold::runtime::native
