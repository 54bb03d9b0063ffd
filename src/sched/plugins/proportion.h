#pragma once

#include "sched/session/session.h"

// Shares the cluster between queues. A queue never passes its limit. It passes its share only by borrowing, which is
// allowed while no other queue has a waiting job that is within its own.
namespace fanfold::sched::proportion {

// A queue's limit is its capability, or what the other queues' guarantees leave if that is less.
void set_limits(Session& session);
// Needs the jobs admitted, since only they count as demand.
void set_shares(Session& session);

// The limit, if the configuration enforces it.
[[nodiscard]] Amounts hard_ceiling(const Session& session, const QueueInfo& queue);
// Whether the job can have this much more only by borrowing.
[[nodiscard]] bool needs_to_borrow(const Session& session, int job, const Amounts& request);
[[nodiscard]] bool may_borrow(Session& session, int job);
// The most that the job's queue may have once the job has this much more.
[[nodiscard]] Amounts ceiling(Session& session, int job, const Amounts& request);
// What the job may take under a ceiling.
[[nodiscard]] Amounts headroom(const Session& session, int job, const Amounts& ceiling);

// Whether the queue, less what has been `taken`, is above its share in something that a victim `frees`.
[[nodiscard]] bool owes(const QueueInfo& queue, const Amounts& taken, const Amounts& frees);

}  // namespace fanfold::sched::proportion
