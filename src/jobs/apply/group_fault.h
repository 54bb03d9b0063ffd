#pragma once

#include <stdexcept>

namespace fanfold::jobs {

// Why the function cannot be called on a group, or its results cannot be used. It fails that group alone.
class GroupFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One that more memory would cure.
class GroupTooLarge : public GroupFault {
 public:
  using GroupFault::GroupFault;
};

}  // namespace fanfold::jobs
