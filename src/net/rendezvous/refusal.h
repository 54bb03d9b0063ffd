#pragma once

#include "fanfold/error.h"

namespace fanfold::net {

// Rank 0 would not let this process in.
class Refusal : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace fanfold::net
