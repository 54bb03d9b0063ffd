#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.h"

namespace fanfold::ir {

// A set that is cheap to copy and to merge, as passes do at every branch, even where thousands of variables are in it.
class VariableSet {
 public:
  [[nodiscard]] bool contains(Variable variable) const;
  void insert(Variable variable);
  void erase(Variable variable);
  void merge(const VariableSet& other);

  // In rising order.
  [[nodiscard]] std::vector<Variable> members() const { return members_not_in({}); }
  [[nodiscard]] std::vector<Variable> members_not_in(const VariableSet& other) const;

 private:
  // A bit for each of the 64 variables from `first` on, which is a multiple of 64.
  struct Word {
    Variable first;
    std::uint64_t bits;
  };

  // Falling, since a walk backwards meets ever lower temporaries. None is empty.
  std::vector<Word> words_;
};

}  // namespace fanfold::ir
