#pragma once

#include <string>

#include "fanfold/apply.h"
#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "runtime/executable.h"

// What a job says at its end. All ranks make their reports at once.
namespace fanfold::jobs {

// Also warns of nulls and failures.
ApplyReport report_of(const Totals& totals, const ApplyInput& input, const runtime::Executable& executable,
                      const ApplyOptions& options, TableRank& rank);

// A job that is resumed after it has finished still reports its counts, and ends with the same status.
std::string summary_of(const Tally& tally, const ApplyInput& input);
ApplyReport report_of_finished(const std::string& summary, const ApplyInput& input, TableRank& rank);

}  // namespace fanfold::jobs
