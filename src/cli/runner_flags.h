#pragma once

#include "cli/commands.h"
#include "fanfold/runners.h"

namespace fanfold::cli {

// --job-file, --root-works, and the flags of tasks and pollers.
void add_runner_flags(CLI::App& command, RunnerOptions& options);

}  // namespace fanfold::cli
