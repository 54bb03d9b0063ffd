#pragma once

#include <string_view>

#include "base/progress.h"
#include "jobs/common/elastic.h"

namespace fanfold::jobs {

// A runner's part in an ensemble whose model is in DML, with a slot for each thread. The model prints through `screen`.
void run_script_members(const RunnerPlace& place, std::string_view brief, Progress& screen);
// The same, for `fanfold join`.
void join_ensemble(const RunnerPlace& place, std::string_view brief);

}  // namespace fanfold::jobs
