#include "tasks/queue/blame.h"

#include <algorithm>

namespace fanfold::tasks {
namespace {

constexpr int kMostExtraTries = 16;

}  // namespace

std::optional<Blame::Verdict> Blame::record_loss(std::span<const Held> held) {
  if (held.empty()) ++losses_by_no_task_;
  // Where runners are known to die for other reasons, a few deaths prove less.
  const int extra_tries = std::min(losses_by_no_task_, kMostExtraTries);
  const auto loss = std::make_shared<std::size_t>(held.size());
  std::optional<Verdict> verdict;
  for (const Held& each : held) {
    Suspect& suspect = suspects_[each.task];
    suspect.losses.push_back(loss);
    if (!each.had_started) continue;
    ++suspect.runs_lost;
    if (each.was_alone && suspect.runs_lost - extra_tries >= tries_) verdict = {each.task, suspect.runs_lost};
  }
  return verdict;
}

void Blame::acquit(TaskId task) {
  const auto suspect = suspects_.extract(task);
  if (!suspect) return;
  for (const auto& suspects_left : suspect.mapped().losses) {
    if (--*suspects_left == 0) ++losses_by_no_task_;
  }
}

Caution Blame::caution_for(TaskId task) const {
  const auto found = suspects_.find(task);
  if (found == suspects_.end()) return Caution::none;
  // Running alone idles a runner's other slots, which is too dear for every task of every lost runner.
  return found->second.runs_lost == 0 ? Caution::announced : Caution::alone;
}

}  // namespace fanfold::tasks
