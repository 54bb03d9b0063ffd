#pragma once

#include <map>
#include <span>

#include "base/function_ref.h"
#include "runtime/native/translation.h"

namespace fanfold::runtime::native {

// What is known of the live slots at one point of a loop.
class SlotStates {
 public:
  struct State {
    bool operator==(const State&) const = default;

    Kinds kinds{Holds::nothing};
    int referent = -1;       // as in Item
    bool is_changed = true;  // since the entry, on some path
  };

  bool operator==(const SlotStates&) const = default;
  State& operator[](Register slot) { return states_[slot]; }

  [[nodiscard]] SlotStates only(std::span<const Register> live) const;
  // Adds what another path brings to the same point. False, with no change, if a slot would refer to different things.
  [[nodiscard]] bool merge(const SlotStates& other);
  [[nodiscard]] bool is_only_holder(Register slot, int referent) const;
  // `variable_of` says where a slot's double is.
  [[nodiscard]] Translation::Exit exit(std::uint32_t position, std::span<const Translation::Input> inputs,
                                       FunctionRef<int(Register)> variable_of) const;

 private:
  std::map<Register, State> states_;
};

}  // namespace fanfold::runtime::native
