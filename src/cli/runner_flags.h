#pragma once

#include "cli/commands.h"
#include "fanfold/runners.h"

namespace fanfold::cli {

// --job-file, --root-works, and the flags of tasks and pollers.
void add_runner_flags(CLI::App& command, RunnerOptions& options);
// Those of the pollers alone. What it returns copies the settings that were given.
std::function<void(PollerOptions&)> add_poller_flags(CLI::App& command);

}  // namespace fanfold::cli
