#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "pool/client/messages.h"
#include "pool/daemon/job_logs.h"
#include "pool/daemon/policy.h"
#include "pool/store/store.h"
#include "sched/scheduler.h"

namespace fanfold::pool {

// The unfinished jobs. Whatever happens changes only their records. step() stores those, and only then starts and stops
// processes to match, so a daemon that is killed at any moment has done nothing that the next does not know of.
class Pool {
 public:
  // Adopts the tasks that the store says are live.
  Pool(Store& store, Nodes& nodes, const JobLogs& logs, Policy policy);

  // Until then nothing can be scheduled, nor a job be judged.
  [[nodiscard]] bool knows_hosts() const { return knows_hosts_; }

  void take_node_events();
  // These two must not be confirmed before the next step(). Throws InputError.
  Accepted submit(const Submit& request, const Identity& submitter);
  void cancel(JobId id);

  [[nodiscard]] bool needs_step() const { return !changed_.empty() || (needs_cycle_ && knows_hosts_); }
  void step();

  [[nodiscard]] const std::map<JobId, Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::vector<Nodes::Host>& hosts() const { return hosts_; }
  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  // What the last cycle said of the job's waiting tasks.
  [[nodiscard]] std::string wait_of(JobId id) const;

 private:
  // What the nodes have been told of.
  struct Launched {
    JobId job;
    int rank;
    bool is_told_to_stop = false;
  };

  void on_end(const Nodes::Ended& ended);
  void note_change(Job& job);
  void carry_out(const Job& job);
  [[nodiscard]] const Nodes::Host* host_named(const std::string& name) const;
  [[nodiscard]] Launch launch_of(const Job& job, int rank) const;

  // In cycle.cpp. `order` gives the job for each number of the snapshot.
  using Order = std::span<Job* const>;
  void cycle();
  void apply_starts(std::span<const sched::Placement> starts, Order order);
  void begin_attempts(std::span<const sched::Placement> starts, Order order);
  void apply_evictions(std::span<const sched::Eviction> evictions, Order order);
  void apply_promises(std::span<const sched::Placement> promises, Order order);

  Store& store_;
  Nodes& nodes_;
  const JobLogs& logs_;
  Policy policy_;
  Store::Counts counts_;
  std::map<JobId, Job> jobs_;
  std::map<JobId, std::string> waits_;
  std::map<std::int64_t, Launched> launched_;
  std::vector<Nodes::Host> hosts_;
  bool knows_hosts_ = false;
  bool needs_cycle_ = false;
  Counters counters_;

  // For the next step.
  std::set<JobId> changed_;
  std::vector<Preemption> preemptions_;
  std::vector<std::int64_t> ended_;
};

double unix_seconds();

}  // namespace fanfold::pool
