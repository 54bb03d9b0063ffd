#pragma once

#include <string>

#include "fanfold/apply.h"
#include "jobs/apply/call.h"
#include "jobs/apply/shape.h"
#include "jobs/apply/side_table.h"

namespace fanfold::jobs {

inline constexpr const char* kMetadataKey = "fanfold";
// A result states the oldest version that describes it: 1, unless it has factors or is --long.
inline constexpr int kNewestFormatVersion = 2;

// How a result was made, as the JSON that docs/apply.md describes. It holds nothing that varies from run to run.
std::string describe_as_json(const Call& call, const ApplyOptions& options, Shape shape);

// All that a job's results depend on.
JobFacts facts_of(const Call& call, const ApplyOptions& options, std::uint32_t partitions,
                  const table::Dataset& dataset, std::span<const SideTable> sides);
// Those of them that are the text of its scripts.
JobFacts facts_of_scripts(const Call& call);

}  // namespace fanfold::jobs
