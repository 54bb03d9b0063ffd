#pragma once

#include "sched/session/session.h"

// A job's minimum: whether it has it, and which tasks make it up.
namespace fanfold::sched::gang {

// Whether its running, pipelined and succeeded tasks reach its minimum, and each role's.
[[nodiscard]] bool is_pipelined(const JobInfo& job);
// A gang that is still stopping may not start again, not even in part.
[[nodiscard]] bool is_stopping(const JobInfo& job);
// False if the configuration lets tasks start without the rest of their minimum.
[[nodiscard]] bool starts_whole(const Tiers& tiers);

// The first of the candidates that would make the job pipelined, or nothing if they are too few.
[[nodiscard]] std::optional<std::vector<int>> complete(const Session& session, int job,
                                                       std::span<const int> candidates);
// The same as if the job had no room yet.
[[nodiscard]] std::optional<std::vector<int>> complete_afresh(const Session& session, int job,
                                                              std::span<const int> candidates);

// Tells each job's running tasks into core and surplus.
void mark_cores(Session& session);

}  // namespace fanfold::sched::gang
