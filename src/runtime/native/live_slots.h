#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/bytecode.h"

namespace fanfold::runtime::native {

// For each position from `head` to `end` inclusive: the slots whose values may still be read from there on, in rising
// order. Leaves out those that no instruction before `end` names.
std::vector<std::vector<Register>> live_slots(std::span<const Code> routine, std::uint32_t head, std::uint32_t end);

// Whether `target` is a position that the instruction may go to.
bool jumps(const Code& code);

}  // namespace fanfold::runtime::native
