#pragma once

#include <functional>

#include "base/function_ref.h"

namespace fanfold {

// As run_with_threads, for jobs that may last only microseconds: the job runs on a thread that is kept for later ones.
// The caller asks `keep_waiting` many times a second, which must not throw. Once it says no, the job is left to end by
// itself. A thread calls `rest`, which may be null, when it has had no job for a while.
void run_on_standing_thread(int threads, std::function<void()> job, FunctionRef<bool()> keep_waiting,
                            void (*rest)() = nullptr);

// Whether any has a job, awaited or not.
bool standing_threads_are_busy();

}  // namespace fanfold
