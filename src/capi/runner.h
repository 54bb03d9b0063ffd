#pragma once

#include <atomic>

#include "fanfold/ensemble.h"

namespace fanfold::capi {

// fanfold_ensemble_run, with exceptions for its failures. All ranks of a team throw the same, unless its own
// collectives fail.
void be_runner(const char* job_file, const fanfold_model* model, const fanfold_team* given, std::atomic<bool>& leaving);

}  // namespace fanfold::capi
