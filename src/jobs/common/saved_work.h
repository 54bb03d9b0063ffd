#pragma once

#include <cstdint>

#include "base/error.h"

namespace fanfold::jobs {

// For what a resume record holds behind a sound checksum, and yet no run of this job can have saved.
inline void require_of_saved_work(bool fits) {
  if (!fits) fail<InputError>("cannot resume: the work that was kept is damaged; leave out --resume to start again");
}

// Whether it could count rows, bytes or files. Sums of a few such numbers cannot overflow.
inline bool is_count(std::uint64_t number) { return number >> 56U == 0; }

}  // namespace fanfold::jobs
