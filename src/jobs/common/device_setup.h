#pragma once

#include <memory>

#include "fanfold/table_job.h"
#include "net/collectives.h"
#include "shuffle/offload/device.h"

// A table job's device, from its options to its statistics. All ranks call these together.
namespace fanfold::jobs {

// Null for the CPU. Throws InputError for options that make no sense, or if there is no such device.
std::unique_ptr<shuffle::Device> open_device(const TableJobOptions& options, net::Collectives& all);

JobStatistics::OfDevice device_statistics(shuffle::Device& device, const std::string& kind, net::Collectives& all);

}  // namespace fanfold::jobs
