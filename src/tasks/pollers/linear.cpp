#include "tasks/pollers/linear.h"

#include <algorithm>

#include "fanfold/trace.h"
#include "tasks/pollers/decision.h"

namespace fanfold::tasks {
namespace {

constexpr int kFullUsage = 1000;

const trace::Name kUsage("poller usage");
const trace::Name kNoData("pollers: no data");

}  // namespace

std::optional<int> usage_of(PollCounts counts) {
  const std::uint64_t polls = std::uint64_t{counts.tasks} + counts.empties;
  if (polls == 0) return std::nullopt;
  return static_cast<int>(std::uint64_t{counts.tasks} * kFullUsage / polls);
}

int recommend_linearly(int current, int usage, const PollerOptions& options) {
  const int target = static_cast<int>(options.target * kFullUsage);
  // When every poll brings a task, there is no telling how many more would.
  if (target == 0 || usage == kFullUsage) return options.most;
  return static_cast<int>(
      std::clamp<double>(static_cast<double>(current) * usage / target, options.least, options.most));
}

LinearAutoscaler::LinearAutoscaler(const PollerOptions& options, ResizableSemaphore& permits, Timer& timer,
                                   std::vector<Hook> hooks)
    : options_(options), permits_(permits), timer_(timer), hooks_(std::move(hooks)), loop_([this] {
        fanfold_trace_thread_role("service");
        while (timer_.wait(options_.cooldown)) hold_round();
      }) {}

void LinearAutoscaler::stop() {
  timer_.cancel();
  permits_.close();
  if (loop_.joinable()) loop_.join();
}

void LinearAutoscaler::hold_round() {
  const std::optional<int> usage = usage_of(tally_.take());
  const int current = permits_.limit();
  if (!usage) {
    kNoData.point(current);
    return;
  }
  const ScalingRound round{*usage, current, recommend_linearly(current, *usage, options_)};
  kUsage.count(round.usage);
  decide_pollers(permits_, round.proposed, options_.dry_run);
  for (const Hook& hook : hooks_) hook(round);
}

}  // namespace fanfold::tasks
