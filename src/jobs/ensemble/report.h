#pragma once

#include <optional>
#include <string>

#include "fanfold/ensemble_job.h"
#include "jobs/ensemble/filter.h"
#include "table/scan/source.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// Writes the table, and publishes it with what read_stamp needs. Adds the filter's figures to `report`.
// Without a destination, the table goes to `receiver`.
void publish_estimates(const Estimates& estimates, std::optional<table::Destination>& destination,
                       const TableReceiver& receiver, const table::Warn& warn, EnsembleReport& report);
// For a resumed job that had already published its output.
void read_stamp(const std::string& summary, EnsembleReport& report);

}  // namespace fanfold::jobs
