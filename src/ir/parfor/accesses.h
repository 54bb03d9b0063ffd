#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "ir/program.h"

namespace fanfold::ir {

// A use of a variable that may see its value from before the iteration.
struct Access {
  enum class Does : std::uint8_t { measure, read, write, add };

  [[nodiscard]] bool changes() const { return does == Does::write || does == Does::add; }

  Does does = Does::read;
  SourceSpan span;
  Instruction* indexing = nullptr;    // the index or assign_index, if the access is to a part
  const For* unchecked_in = nullptr;  // the outermost inner loop around it that is not to be checked
  bool is_conditional = false;        // within a branch
  bool maybe_set = false;             // some path from the iteration's start assigns the variable
  bool steadily_set = false;          // and which path is taken does not follow from the iteration
  bool maybe_set_by_loop = false;     // an earlier turn of an inner loop may have assigned it
};

struct Uses {
  std::vector<Access> accesses;
  std::optional<SourceSpan> replaced;  // the first assignment of the whole variable, other than by `+=`
};

// How the body of `loop` uses each named variable. A steady branch goes the same way in every iteration.
std::map<Variable, Uses> uses_in(For& loop, const Function& function, FunctionRef<bool(const If&)> is_steady);

}  // namespace fanfold::ir
