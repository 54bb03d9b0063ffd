#pragma once

#include <array>
#include <vector>

#include "sched/config.h"
#include "sched/plugins/scoring.h"

namespace fanfold::sched {

using Hook = PluginConfig::Hook;

enum class Plugin : std::uint8_t {
  priority,
  gang,
  conformance,
  drf,
  proportion,
  predicates,
  binpack,
  spread,
  overcommit,
};

// A configuration with its tiers resolved: which plugins have a say in what, and in which order.
class Tiers {
 public:
  // Throws InputError for a plugin or an argument that makes no sense.
  explicit Tiers(const Config& config);

  [[nodiscard]] bool runs(Action action) const { return (actions_ & bit(action)) != 0; }
  [[nodiscard]] bool heeds(Plugin plugin, Hook hook) const {
    return (hooks_[static_cast<std::size_t>(plugin)] & bit(hook)) != 0;
  }

  // The first of these with a preference decides.
  [[nodiscard]] const std::vector<Plugin>& job_order() const { return job_order_; }
  // These add up.
  [[nodiscard]] const std::vector<Scoring>& scorings() const { return scorings_; }
  // Whether a job that has its minimum may still evict for its other tasks.
  [[nodiscard]] bool surplus_starves() const { return surplus_starves_; }
  [[nodiscard]] double overcommit_factor() const { return overcommit_factor_; }

  // Those of preempt and reclaim that are configured and that some plugin offers victims to, in their order.
  [[nodiscard]] const std::vector<Action>& evicting_actions() const { return evicting_actions_; }
  [[nodiscard]] bool evicts_by(Action action) const;
  [[nodiscard]] bool preempts_within_jobs() const { return preempts_within_jobs_; }

 private:
  template <class Enum>
  static constexpr unsigned bit(Enum value) {
    return 1U << static_cast<unsigned>(value);
  }

  Plugin add(const PluginConfig& config);
  void add_actions(const Config& config);

  unsigned actions_ = 0;
  std::array<unsigned, 9> hooks_{};
  std::vector<Plugin> job_order_;
  std::vector<Scoring> scorings_;
  std::vector<Action> evicting_actions_;
  bool surplus_starves_ = false;
  bool preempts_within_jobs_ = false;
  double overcommit_factor_ = 0;
};

}  // namespace fanfold::sched
