#pragma once

#include <string>
#include <vector>

#include "pool/client/messages.h"
#include "pool/volcano/documents.h"
#include "sched/config.h"

namespace fanfold::pool {

// What the daemon was told when it started.
struct Policy {
  // Checks all that a client has said, and trusts none of it. The job has no id yet. Throws InputError.
  [[nodiscard]] Job job_for(const Submit& submit, const SubmittedJob& submitted, const Identity& submitter,
                            std::vector<std::string>& warnings) const;

  sched::Config config;
  std::vector<sched::Queue> queues;
  std::vector<volcano::PriorityClass> classes;
  double grace = 0;
};

inline constexpr int kMostRanks = 10'000;
inline constexpr double kMostGraceSeconds = 7 * 24 * 3600;

}  // namespace fanfold::pool
