#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>

#include "base/error.h"

namespace fanfold::pool {

inline std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (getentropy(&number, sizeof number) != 0) fail<JobError>("the system gives no random numbers");
  return number;
}

// 128 bits that nobody can guess.
inline std::string random_text() { return text("{:016x}{:016x}", random_number(), random_number()); }

}  // namespace fanfold::pool
