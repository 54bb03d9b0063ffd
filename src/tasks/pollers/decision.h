#pragma once

#include "tasks/pollers/semaphore.h"

namespace fanfold::tasks {

// Puts a policy's proposal in the trace and, unless this is a dry run, into effect.
void decide_pollers(ResizableSemaphore& permits, int proposed, bool is_dry_run);
void trace_pollers(int count);

}  // namespace fanfold::tasks
