#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "ir/parfor/polynomial.h"
#include "ir/program.h"

// Runs a function on symbols in place of values, to learn how each index follows from the loops' counters.
namespace fanfold::ir {

// The values of a loop's counter.
struct Counting {
  Polynomial first;
  Polynomial last;
  std::optional<Polynomial> step;
};

// It mentions only older symbols.
struct SymbolFacts {
  int depth = 0;  // of the innermost loop in which it changes; 0 outside all
  bool is_whole = false;
  std::optional<Counting> counts;
  std::optional<Polynomial> at_least;
  std::optional<Polynomial> at_most;
  std::optional<Polynomial> size_of;  // the matrix whose rows or columns it counts
};

// The rows or the columns from `first` to `last`.
struct Extent {
  Polynomial first;
  Polynomial last;
  auto operator<=>(const Extent&) const = default;
};

// Rows, and then columns. An empty one means all.
using Extents = std::array<std::optional<Extent>, 2>;

struct SymbolicLoop {
  // Whether a variable may have a value before the loop, and if so whether only from an earlier parallel loop.
  enum class Origin : std::uint8_t { none, parallel_loop, plain };

  For* loop;
  Symbol counter;
  std::map<Polynomial, Variable> holders;  // of the values that variables have on entry
  std::map<Variable, Origin> origins;      // of the variables that it assigns
};

struct SymbolicRun {
  std::vector<SymbolFacts> symbols;
  std::map<const Instruction*, Extents> extents;  // of each index and assign_index within a parallel loop
  std::map<const If*, int> condition_depths;      // as in SymbolFacts
  std::vector<SymbolicLoop> parallel_loops;       // each after those inside it
};

SymbolicRun run_symbolically(const Function& function, Body& body);

}  // namespace fanfold::ir
