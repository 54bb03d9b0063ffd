#include "tasks/queue/ledger.h"

#include <algorithm>

#include "base/error.h"
#include "fanfold/trace.h"

namespace fanfold::tasks {
namespace {

const trace::Name kTask("task", FANFOLD_TRACE_MATCHED);
const trace::Name kHandedOutAgain("task handed out again");

}  // namespace

Caution Ledger::lend(TaskId task, Member& member, Time now) {
  const auto [open, is_new] = open_.try_emplace(task);
  ++open->second.holders;
  if (!is_new) kHandedOutAgain.point(static_cast<std::int64_t>(task));
  const Caution caution = is_new ? Caution::none : blame_.caution_for(task);
  member.held.emplace(task, Holding{++lent_, now, caution});
  kTask.begin(lent_);
  return caution;
}

void Ledger::start(TaskId task, Member& member) {
  const auto found = member.held.find(task);
  if (found == member.held.end()) malformed(member.rank);
  // A task that is overdue or finished has been revoked, and will come back instead.
  if (found->second.is_overdue || !is_open(task)) return;
  found->second.has_started = true;
  member.outbox.add(Answer::start).put(task);
}

Holding Ledger::release(TaskId task, Member& member) {
  const auto held = member.held.extract(task);
  if (!held) malformed(member.rank);
  if (held.mapped().is_overdue) --member.overdue;
  kTask.end(held.mapped().number);
  return held.mapped();
}

void Ledger::finish(TaskId task, Member& member, std::string_view result, Source& source, Time now) {
  const Holding holding = release(task, member);
  const auto open = open_.extract(task);
  if (!open) return;
  if (open.mapped().holders > 1) revoke_everywhere(task);
  lease_.record_task(seconds_between(holding.since, now));
  blame_.acquit(task);
  source.finish(task, member.rank, result);
}

void Ledger::give_back(TaskId task, Member& member, Source& source) {
  const Holding holding = release(task, member);
  const auto open = open_.find(task);
  if (open == open_.end()) return;
  --open->second.holders;
  if (!holding.is_overdue) source.take_back(task);
}

void Ledger::revoke_everywhere(TaskId task) {
  for (auto& [rank, member] : members_) {
    if (member.held.contains(task)) member.outbox.add(Answer::revoke).put(task);
  }
}

void Ledger::expire(Member& member, Source& source, Time now) {
  for (auto& [task, holding] : member.held) {
    if (holding.is_overdue) continue;
    const auto open = open_.find(task);
    const int expiries = open == open_.end() ? 0 : open->second.expiries;
    if (!member.is_silent && seconds_between(holding.since, now) <= lease_.seconds(expiries)) continue;
    holding.is_overdue = true;
    ++member.overdue;
    if (open == open_.end()) continue;
    ++open->second.expiries;
    member.outbox.add(Answer::revoke).put(task);
    source.take_back(task);
  }
}

void Ledger::remove(Member& member, Source& source, const std::optional<std::string>& cause_of_loss) {
  Member gone = std::move(members_.extract(member.rank).mapped());
  std::vector<TaskId> tasks;
  std::vector<Blame::Held> unfinished;
  tasks.reserve(gone.held.size());
  for (const auto& [task, holding] : gone.held) {
    tasks.push_back(task);
    if (is_open(task)) unfinished.push_back({task, holding.has_started, holding.caution == Caution::alone});
  }
  std::ranges::sort(tasks);
  for (const TaskId task : tasks) give_back(task, gone, source);
  source.forget(gone.rank);
  if (!cause_of_loss) return;
  if (const auto verdict = blame_.record_loss(unfinished)) {
    fail<JobError>(
        "a task keeps killing its runners: {}\n  {} {} lost while running it, and the last, rank {}, ran nothing else: "
        "{}\n  help: if something else is ending them, raise --task-tries",
        source.describe(verdict->task), verdict->runners, verdict->runners == 1 ? "runner was" : "runners were",
        gone.rank, *cause_of_loss);
  }
}

void Ledger::close_all() {
  if (open_.empty()) return;
  for (const auto& [task, open] : open_) revoke_everywhere(task);
  open_.clear();
  blame_.drop_suspects();
}

}  // namespace fanfold::tasks
