#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fanfold/apply.h"
#include "jobs/apply/call.h"

namespace fanfold::jobs {

// What one of a record's values becomes in a row that fills a gap.
struct FillRule {
  enum class From : std::uint8_t { nothing, value, previous, time };

  std::string column;
  From from = From::nothing;
  double value = 0;
};

// One for each value of the input's records. Throws InputError for a --fill that does not suit its column.
std::vector<FillRule> fill_rules(const Call& call, const table::Dataset& dataset, const ApplyOptions& options);

}  // namespace fanfold::jobs
