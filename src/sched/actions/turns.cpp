#include <utility>

#include "sched/actions/actions.h"
#include "sched/actions/job_order.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

// Turns for all the waiting jobs, until none can get more. A turn is for a job's minimum, or else for one more task.
class Round {
 public:
  explicit Round(Session& session) : session_(session), order_(session) {
    session.drop_holds();
    for (int id = 0; std::cmp_less(id, session.jobs.size()); ++id) {
      const JobInfo& job = session.jobs[id];
      if (job.obstacle.empty() && job.count(TaskState::pending) + job.count(TaskState::pipelined) > 0) order_.push(id);
    }
  }

  // Says whether a job that has had its turn might now do better.
  bool run() {
    const std::size_t earlier_victims = session_.victims.size();
    while (const auto turn = order_.pop()) take(*turn);
    const bool has_revoked =
        std::any_of(session_.victims.begin() + static_cast<std::ptrdiff_t>(earlier_victims), session_.victims.end(),
                    [](const Victim& victim) { return victim.source < Source::running_surplus; });
    return has_revoked || is_stale_;
  }

 private:
  struct Progress {
    int next_task;
    std::set<std::pair<int, std::int64_t>> failed;  // by shape and task priority
  };

  void take(JobOrder::Turn turn) {
    const JobInfo& job = session_.jobs[turn.job];
    const auto [entry, is_first] = progress_.try_emplace(turn.job, Progress{job.first_task});
    if (is_first && job.count(TaskState::pipelined) > 0) hasten(session_, turn.job);
    if (job.count(TaskState::pending) == 0 || gang::is_stopping(job)) return;

    const bool is_starving = !gang::is_pipelined(job);
    const std::vector<Need> needs = is_starving ? feasible_minimums(session_, turn.job) : next_task(turn.job);
    if (needs.empty()) return;
    const auto borrows = [&](const Need& need) { return proportion::needs_to_borrow(session_, need.job, need.total); };
    if (borrows(needs[0]) && !turn.was_put_off) return order_.put_off(turn.job);
    const bool would_borrow = std::any_of(needs.begin(), needs.end(), borrows);
    was_refused_ |= would_borrow && !proportion::may_borrow(session_, turn.job);

    if (is_starving ? serve_minimum(needs) : serve_surplus(needs[0])) {
      // A claim that kept a queue from borrowing may now be met, a borrower can be reclaimed from, and a senior may
      // have taken what a junior holds.
      const auto is_junior = [&](int holder) { return holder >= turn.job; };
      is_stale_ |= was_refused_ || (would_borrow && has_failed_) ||
                   std::any_of(session_.holders.begin(), session_.holders.end(), is_junior);
      return order_.push(turn.job);
    }
    has_failed_ = true;
    if (is_starving) return;
    entry->second.failed.insert(kind_of(needs[0].tasks[0]));
    order_.push(turn.job);
  }

  [[nodiscard]] std::pair<int, std::int64_t> kind_of(int task) const {
    return {session_.tasks[task].shape, session_.role_of(task).priority};
  }

  std::vector<Need> next_task(int job) {
    Progress& progress = progress_.at(job);
    for (int& task = progress.next_task; task < session_.jobs[job].end_task; ++task) {
      if (session_.tasks[task].state == TaskState::pending && !progress.failed.contains(kind_of(task))) {
        return {Need(session_, {task}, false)};
      }
    }
    return {};
  }

  bool serve_minimum(const std::vector<Need>& needs) {
    const auto any_need = [&](const auto& action) { return std::any_of(needs.begin(), needs.end(), action); };
    if (any_need([&](const Need& need) { return place(need); })) return true;
    if (any_need([&](const Need& need) { return evict_for(need); })) return true;
    if (!gang::starts_whole(session_.tiers) && place_some(needs[0])) return true;
    any_need([&](const Need& need) { return try_to_hold(need); });
    return false;
  }

  bool serve_surplus(const Need& need) {
    return place(need) || (session_.tiers.surplus_starves() && evict_for(need)) ||
           (may_evict_for(need) && preempt_within_job(session_, need));
  }

  bool place(const Need& need) { return allocate(session_, need) || backfill(session_, need); }

  bool place_some(const Need& need) {
    bool has_placed = false;
    for (const int task : need.tasks) has_placed |= place(Need(session_, {task}, true));
    return has_placed;
  }

  [[nodiscard]] bool may_evict_for(const Need& need) const {
    return session_.tiers.runs(Action::allocate) && !need.total.is_nothing();
  }

  bool evict_for(const Need& need) {
    if (!may_evict_for(need)) return false;
    for (const Action action : session_.tiers.evicting_actions()) {
      if (action == Action::preempt ? preempt_between_jobs(session_, need) : reclaim(session_, need)) return true;
    }
    return reclaim_and_preempt(session_, need);
  }

  // Trying looks at every task in the cluster, so it is not tried again for the same need of a more junior job.
  bool try_to_hold(const Need& need) {
    const auto failure = failed_holds_.find({session_.jobs[need.job].queue, need.groups});
    if (!may_evict_for(need) || (failure != failed_holds_.end() && failure->second < need.job)) return false;
    if (hold(session_, need)) return true;
    failed_holds_[{session_.jobs[need.job].queue, need.groups}] = need.job;
    return false;
  }

  Session& session_;
  JobOrder order_;
  std::map<int, Progress> progress_;
  std::map<std::pair<int, std::vector<Need::Group>>, int> failed_holds_;
  bool was_refused_ = false;
  bool has_failed_ = false;
  bool is_stale_ = false;
};

}  // namespace

// A caller that schedules on events will not ask again soon, so a round is repeated while that might place more.
// This ends, since a round is repeated only after it has placed a task, and a job that displaces others stays.
void take_turns(Session& session) {
  while (Round(session).run()) {
  }
}

}  // namespace fanfold::sched
