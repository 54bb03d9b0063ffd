#pragma once

#include "jobs/common/job_trace.h"

// The two halves of run_traced, for a host whose recording spans several jobs.
namespace fanfold::jobs {

// False if the process is recording already, or if neither the options nor the environment name a folder.
bool start_recording(const TraceOptions& options, const TraceIdentity& identity);
void stop_recording(int exit_status);

}  // namespace fanfold::jobs
