#pragma once

#include "sched/session/session.h"

// What people are told about jobs that wait.
namespace fanfold::sched {

// Why the job could not have its minimum even if nothing else ran.
[[nodiscard]] std::optional<std::string> why_impossible(Session& session, int job);
[[nodiscard]] std::string why_not_admitted(const Session& session, const QueueInfo& queue, const Amounts& lack);
// At the end of a cycle, for each job that has a pending or pipelined task.
[[nodiscard]] std::vector<Wait> explain_waits(Session& session);

}  // namespace fanfold::sched
