#pragma once

#include <span>
#include <string>

#include "pool/client/client.h"

namespace fanfold::pool {

// These jobs, or else the unfinished ones and the latest that have finished, by id.
Overview fetch_overview(Client& client, std::span<const JobId> jobs, std::int64_t most_finished);

// Jobs, preemptions, nodes and queues.
std::string status_tables(const Overview& overview);
// Each job with its ranks and preemptions.
std::string job_details(const Overview& overview);
std::string status_json(const Overview& overview);
// In Prometheus's text format.
std::string metrics_text(const Overview& overview);

// In the unit that people count it in: CPUs, not thousandths.
double in_whole_units(const std::string& resource, std::int64_t amount);

}  // namespace fanfold::pool
