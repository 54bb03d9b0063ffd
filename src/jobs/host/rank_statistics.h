#pragma once

#include <string>

#include "matrix/split/ranks.h"

namespace fanfold::jobs {

// For `run --stats`: what each rank held, and what was gathered. All ranks call it together.
std::string rank_statistics(split::Ranks& ranks);

}  // namespace fanfold::jobs
