#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace fanfold {

// Every thread that runs a job has at least this much stack, which is what the limits on nesting assume.
inline constexpr std::int64_t kThreadStackBytes = std::int64_t{64} << 20;

// The CPUs that this process may use, given its affinity and its cgroup's quota.
int available_cpus();

// Runs `job` with `threads` threads (0: available_cpus()) at the disposal of parallel_for.
void run_with_threads(int threads, FunctionRef<void()> job);

// Within run_with_threads, runs `count` jobs at once, each on a thread of its own and with its share of the others.
// They may wait for one another. Rethrows the lowest number's exception.
void run_side_by_side(int count, FunctionRef<void(int)> job);

// The threads of the enclosing run_with_threads, and the caller's number among them, from 0.
int thread_count();
int thread_index();

// What a thread of a job is doing: the job's own steps, its share of a parallel loop, or nothing for want of work.
enum class Activity : std::uint8_t { own, in_loop, idle };
// Each thread will tell `watcher` when its activity changes. Null ends that.
void watch_activity(void (*watcher)(Activity));

// Calls `body` for each index in [0, count), on any thread and in any order, and rethrows the first exception.
// Calls may nest. A thread that waits for an inner loop never starts an iteration of an outer one, so state
// indexed by thread_index() stays with the iteration that is using it.
void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> body);

// The same, but iterations start in the order of their indexes, and the exception rethrown is the lowest index's.
void parallel_for_in_order(std::int64_t count, FunctionRef<void(std::int64_t)> body);

// In order too, but no more than `workers` at once. Iterations with the same worker number never overlap.
void parallel_for_on_workers(std::int64_t count, int workers, FunctionRef<void(std::int64_t index, int worker)> body);

}  // namespace fanfold
