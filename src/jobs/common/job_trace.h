#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/function_ref.h"
#include "fanfold/trace_options.h"

namespace fanfold::jobs {

// What replaces the environment's settings for this process's file.
struct TraceIdentity {
  std::optional<int> rank;
  const char* role = nullptr;
  std::optional<std::int64_t> zero;
};

// Runs `job` as a region of that name, and records its trace if the options or the environment ask for one. A process
// that is recording already goes on in the same file. Throws InputError for a setting or folder that cannot be used.
void run_traced(const char* name, const TraceOptions& options, FunctionRef<void()> job,
                const TraceIdentity& identity = {});

// For processes that join a job: its folder as an absolute path, or empty, and its time zero. Call it while it runs.
std::pair<std::string, std::int64_t> trace_folder_and_zero(const TraceOptions& options);

}  // namespace fanfold::jobs
