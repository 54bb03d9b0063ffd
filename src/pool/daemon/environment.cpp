#include "pool/daemon/environment.h"

#include "base/error.h"

namespace fanfold::pool {

// With several roles, the minimum may be made up of any ranks.
int fixed_ranks(const Job& job) { return job.roles.size() == 1 || job.min == std::ssize(job.tasks) ? job.min : 1; }

Variables environment_of(const Job& job, int rank, const Nodes::Host& host) {
  const Task& task = job.tasks[rank];
  Variables variables = job.roles[task.role].environment;
  variables.insert(job.environment.begin(), job.environment.end());
  for (const char* stale : {"FANFOLD_SECRET_FILE", "FANFOLD_POOL_LATE", "CUDA_VISIBLE_DEVICES"}) variables.erase(stale);
  variables["FANFOLD_RANK"] = std::to_string(rank);
  variables["FANFOLD_RANKS"] = std::to_string(job.tasks.size());
  variables["FANFOLD_MIN_RANKS"] = std::to_string(job.min);
  variables["FANFOLD_ROOT"] = job.root + ":0";  // the nodes choose the port
  variables["FANFOLD_SECRET"] = job.secret;
  variables["FANFOLD_POOL_JOB"] = std::to_string(job.id);
  variables["FANFOLD_POOL_ATTEMPT"] = std::to_string(job.attempt);
  const std::size_t submission = std::hash<std::string>()(text("{} {}", job.token, job.submitted));
  variables["FANFOLD_POOL_KEY"] = text("{:016x}-{}", submission, job.id);
  variables["FANFOLD_POOL_RANKS"] = variables["FANFOLD_RANKS"];
  variables["FANFOLD_POOL_FIXED_RANKS"] = std::to_string(fixed_ranks(job));
  if (!host.network.empty()) variables["FANFOLD_NETWORK"] = host.network;
  if (task.is_late) variables["FANFOLD_POOL_LATE"] = "1";
  return variables;
}

}  // namespace fanfold::pool
