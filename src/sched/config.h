#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace fanfold::sched {

enum class Action : std::uint8_t { enqueue, allocate, preempt, reclaim, backfill };

struct PluginConfig {
  // What a plugin may have a say in.
  enum class Hook : std::uint8_t {
    job_order,
    task_order,
    queue_order,
    node_order,
    predicate,
    job_ready,
    job_pipelined,
    job_starving,
    job_enqueued,
    preemptable,
    reclaimable,
    overused,
    allocatable,
  };

  std::string name;
  std::set<Hook> disabled;
  std::map<std::string, std::string, std::less<>> arguments;
};

struct Config {
  // Every action, so preemption and reclaim are on.
  static Config standard();
  static std::vector<std::string> plugin_names();

  // Throws InputError for a plugin or an argument that makes no sense.
  void check() const;

  std::vector<Action> actions;
  std::vector<std::vector<PluginConfig>> tiers;
  bool preempt_within_jobs = true;
};

}  // namespace fanfold::sched
