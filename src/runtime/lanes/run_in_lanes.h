#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "ir/program.h"
#include "runtime/lanes/operators.h"

namespace fanfold::runtime {

// The first result of a program that has not been optimised. It gives up, having had no effect, if the lanes would take
// different branches or make values of different shapes, if one would print, read, write or fail, or if `cancelled` is
// set. The caller then runs them one at a time. Whether it gives up depends on nothing else.
std::optional<LaneValue> run_in_lanes(const ir::Program& program, std::vector<LaneValue> arguments,
                                      LaneOperators& operators, const std::atomic<bool>* cancelled);

}  // namespace fanfold::runtime
