#pragma once

#include "sched/placement/need.h"

// The steps of a cycle, in their order. Those that take a need say whether they have pipelined all of it.
namespace fanfold::sched {

// Admits jobs, and gives an obstacle to each that it does not admit or that could never start.
void enqueue(Session& session);

// Pipelines again the tasks that an earlier cycle made promises to, where those can still be kept.
void keep_promises(Session& session);

// Gives each waiting job turns, in queue order and job order. In its turn a job tries the functions below, and so has
// the choice of idle, releasing and preempted room before any later job takes some.
void take_turns(Session& session);

// Moves a job's promises from room that is still being vacated to room that is idle, if there is enough.
void hasten(Session& session, int job);

// In idle or future-idle room.
[[nodiscard]] bool allocate(Session& session, const Need& need);
// Tasks that ask for nothing.
[[nodiscard]] bool backfill(Session& session, const Need& need);
// At the cost of jobs of lower priority in its queue.
[[nodiscard]] bool preempt_between_jobs(Session& session, const Need& need);
// At the cost of its own surplus tasks of lower priority.
[[nodiscard]] bool preempt_within_job(Session& session, const Need& need);
// At the cost of queues that are above their share.
[[nodiscard]] bool reclaim(Session& session, const Need& need);
// At the cost of both other queues and its own.
[[nodiscard]] bool reclaim_and_preempt(Session& session, const Need& need);

// If only junior jobs are in its way, keeps the room that it could use from other juniors. Says whether it did.
bool hold(Session& session, const Need& need);

// Takes back evictions that later ones have made needless.
void spare_needless_victims(Session& session);

// Starts the pipelined tasks whose room is free.
void start_tasks(Session& session);

}  // namespace fanfold::sched
