#include "tasks/pollers/pollers.h"

#include <algorithm>

#include "base/error.h"
#include "tasks/pollers/decision.h"

namespace fanfold::tasks {
namespace {

int first_limit(const PollerOptions& options) {
  check_options(options);
  if (options.policy == PollerOptions::Policy::fixed) return options.initial;
  return std::clamp(options.initial, options.least, options.most);
}

}  // namespace

void check_options(const PollerOptions& options) {
  constexpr double kShortestCooldown = 0.001;
  for (const int count : {options.initial, options.least, options.most}) {
    if (count < 1 || count > PollerOptions::kMostPollers) {
      fail<InputError>("a number of pollers must be from 1 to {}, not {}", PollerOptions::kMostPollers, count);
    }
  }
  if (options.least > options.most) {
    fail<InputError>("the minimum of {} pollers is above the maximum of {}", options.least, options.most);
  }
  const bool is_share = options.target >= 0 && options.target <= 1;
  if (!is_share) fail<InputError>("the pollers' target must be from 0 to 1, not {}", options.target);
  const bool is_long_enough = options.cooldown >= kShortestCooldown;
  if (!is_long_enough) {
    fail<InputError>("the pollers' cooldown must be at least {} seconds, not {}", kShortestCooldown, options.cooldown);
  }
}

Pollers::Pollers(const PollerOptions& options, int slots, int ahead, LinearAutoscaler::Hook after_round)
    : ready_(slots + ahead), is_dry_run_(options.dry_run), permits_(first_limit(options)) {
  trace_pollers(permits_.limit());
  if (options.policy == PollerOptions::Policy::reactive) reactive_.emplace(options, slots, ready_);
  if (options.policy == PollerOptions::Policy::linear) {
    linear_.emplace(options, permits_, timer_, std::vector{std::move(after_round)});
  }
}

int Pollers::begin_polls(int held, double running_seconds) {
  const int polls = permits_.try_acquire(room(running_seconds) - held - in_flight_);
  in_flight_ += polls;
  return polls;
}

void Pollers::end_poll(const PollReport& report) {
  --in_flight_;
  permits_.release();
  if (linear_) linear_->record(report.has_task ? PollOutcome::task : PollOutcome::empty);
  if (!reactive_) return;
  const int before = reactive_->pollers();
  reactive_->record_poll(report);
  if (reactive_->pollers() != before) decide_pollers(permits_, reactive_->pollers(), is_dry_run_);
}

void Pollers::record_task(double seconds) {
  if (reactive_) reactive_->record_task(seconds);
}

int Pollers::room(double running_seconds) const {
  if (reactive_ && !is_dry_run_) return reactive_->room(running_seconds);
  // Each poller but the first may stand by with a task.
  return ready_ + permits_.limit() - 1;
}

void Pollers::stop() {
  if (linear_) linear_->stop();
  permits_.close();
}

}  // namespace fanfold::tasks
