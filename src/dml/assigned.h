#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dml/syntax.h"

namespace fanfold::dml {

// On how many of the paths to a place a variable has been set.
enum class Paths : std::uint8_t { none, some, all };

// Which variables are set at one place in a function. They are known by small numbers.
class Assigned {
 public:
  [[nodiscard]] Paths on(std::size_t variable) const {
    return variable < paths_.size() ? paths_[variable] : Paths::none;
  }
  void set(std::size_t variable) { at(variable) = Paths::all; }
  // For a variable that an earlier iteration may have set.
  void maybe_set(std::size_t variable);
  // Becomes the state where these paths meet those of `other`.
  void join(const Assigned& other);

 private:
  Paths& at(std::size_t variable);

  std::vector<Paths> paths_;
};

// Adds the variables that `block` can bring into being: assigning to a part of one does not count.
void collect_assigned(const Block& block, std::vector<const Name*>& names);

}  // namespace fanfold::dml
