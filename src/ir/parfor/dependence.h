#pragma once

#include <set>
#include <span>

#include "ir/parfor/symbolic.h"

namespace fanfold::ir {

// What a proof takes for granted about symbols that do not change in the loop.
struct Premises {
  std::set<Symbol> whole;
  std::set<Symbol> at_least_one;
  bool loop_rises = false;
};

// Whether it can be proved that `a` in one iteration and `b` in another never share a cell, in the loop that `counter`
// counts. If so, adds what the proof needs to `premises`.
bool never_meet(const Extents& a, const Extents& b, Symbol counter, std::span<const SymbolFacts> symbols,
                Premises& premises);

}  // namespace fanfold::ir
