#pragma once

#include <string>

#include "cli/commands.h"
#include "fanfold/table_job.h"

namespace fanfold::cli {

// Declares --device and its sizes. FANFOLD_DEVICE is the default.
void add_device_flags(CLI::App& command, TableJobOptions& options);

// Like count_gpus(), but this process may still fork afterwards.
int count_gpus_apart(const std::string& device);

}  // namespace fanfold::cli
