#include "sched/placement/victim_rules.h"

#include <bit>
#include <limits>
#include <tuple>
#include <utility>

#include "sched/placement/placing.h"
#include "sched/plugins/drf.h"
#include "sched/plugins/predicates.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

bool is_gang(Source source) { return source == Source::promised_gang || source == Source::running_gang; }

bool conformance_protects(const Session& session, const JobInfo& job, Hook hook) {
  return job.critical && session.tiers.heeds(Plugin::conformance, hook);
}

std::vector<int> lenders(const Session& session, int job) {
  std::vector<int> found;
  for (int id = 0; std::cmp_less(id, session.queues.size()); ++id) {
    const QueueInfo& queue = session.queues[id];
    if (id != session.jobs[job].queue && queue.spec->reclaimable && !queue.allocated.fits(queue.share)) {
      found.push_back(id);
    }
  }
  return found;
}

}  // namespace

VictimRules::VictimRules(Session& session, const Need& need, Scope scope)
    : session_(session),
      job_(need.job),
      scope_(scope),
      priority_(priority_of(need.tasks[0])),
      question_{.holder = session.last_holder_before(job_),
                .scope = static_cast<int>(scope),
                .queue = session.jobs[job_].queue,
                // Rounded, so that gangs of many sizes share a few indexes.
                .tasks = static_cast<int>(std::bit_floor(need.tasks.size()))} {
  if (scope != Scope::job && drf::chooses_victims(session.tiers)) {
    drf_share_ = drf::share(session, session.jobs[job_].allocated + need.total);
    question_.job = need.tasks[0];
  }
  if (scope == Scope::job) question_.job = job_;
  if (scope == Scope::job || scope == Scope::all_queues) question_.priority = priority_;
  if (scope == Scope::other_queues || scope == Scope::all_queues) question_.lenders = lenders(session, job_);
}

VictimRules::~VictimRules() {
  for (const int node : doubtful_nodes_) session_.node_index.note_change(node);
}

std::int64_t VictimRules::priority_of(int task) const {
  return scope_ == Scope::job ? session_.role_of(task).priority : session_.jobs[session_.tasks[task].job].priority;
}

bool VictimRules::may_have_victims() const {
  if (scope_ == Scope::queue) {
    return session_.last_placed_job >= 0 && session_.jobs[session_.last_placed_job].priority < priority_;
  }
  if (scope_ != Scope::job) return !question_.lenders.empty();
  for (int task = session_.jobs[job_].first_task; task < session_.jobs[job_].end_task; ++task) {
    if (permits(task)) return true;
  }
  return false;
}

// Between the jobs of a queue this leaves priority out, so that preemptors of all priorities share one index. Offers
// are ordered by priority, so it is enough to check the best.
bool VictimRules::permits_at_some_priority(int task) const {
  const TaskInfo& info = session_.tasks[task];
  const JobInfo& job = session_.jobs[info.job];
  if (!info.is_placed() || (job.pinned && (info.core || !session_.role_of(task).preemptable))) return false;
  if (scope_ == Scope::job) {
    return info.job == job_ && !info.core && priority_of(task) < priority_ &&
           !conformance_protects(session_, job, Hook::preemptable);
  }
  if (job.has_evicted) return false;
  if (job.queue != question_.queue) {
    return std::binary_search(question_.lenders.begin(), question_.lenders.end(), job.queue) &&
           !conformance_protects(session_, job, Hook::reclaimable);
  }
  if (scope_ == Scope::other_queues || (scope_ == Scope::all_queues && priority_of(task) >= priority_)) return false;
  return !conformance_protects(session_, job, Hook::preemptable) &&
         (!drf_share_ || drf::permits(session_, *drf_share_, task));
}

bool VictimRules::permits(int task) const {
  return permits_at_some_priority(task) && (scope_ != Scope::queue || priority_of(task) < priority_);
}

int VictimRules::permitted_on(int node) const {
  const std::vector<int>& tasks = session_.nodes[node].tasks;
  return static_cast<int>(std::count_if(tasks.begin(), tasks.end(), [&](int task) { return permits(task); }));
}

Source VictimRules::source_of(int task) const {
  const TaskInfo& info = session_.tasks[task];
  if (info.core) return session_.jobs[info.job].was_running ? Source::running_gang : Source::promised_gang;
  return info.state == TaskState::running ? Source::running_surplus : Source::promised_surplus;
}

Victim VictimRules::victim_of(int task) const {
  const TaskInfo& info = session_.tasks[task];
  if (!info.core) return {priority_of(task), source_of(task), session_.shape_of(task).share, {task}};
  const auto is_of_core = [](const TaskInfo& other) { return other.is_placed() && other.core; };
  return {priority_of(task), source_of(task), session_.jobs[info.job].running_share,
          session_.tasks_of(info.job, is_of_core)};
}

// A victim costs the share that it holds, plus the new task's share for each task and each gang that stops. A gang's
// cost is divided among the new tasks that it could make room for, or many small gangs would go where one would do.
void VictimRules::price(std::span<Candidate> alike, const Shape& shape) const {
  const JobInfo& job = session_.jobs[session_.tasks[alike[0].task].job];
  double frees = 0;
  for (Candidate& candidate : alike) {
    frees += session_.shape_of(candidate.task).share;
    candidate.cost = session_.shape_of(candidate.task).share + shape.share;
  }
  const bool is_whole = is_gang(alike[0].source);
  const double useful = std::min(is_whole ? frees : session_.shape_of(alike[0].task).share, shape.share);
  if (is_whole) {
    const double served = useful > 0 ? std::clamp<double>(job.running_share / useful, 1, question_.tasks) : 1;
    const double cost = (job.running_share + shape.share * (job.running_tasks + 1)) / served;
    for (Candidate& candidate : alike) candidate.cost = cost;
  }
  const double rate = useful > 0 ? alike[0].cost / useful : std::numeric_limits<double>::infinity();
  for (Candidate& candidate : alike) candidate.rate = rate;
}

// Cheapest first: low priorities, surplus before gangs, low rates, young jobs, and a job's last tasks.
void VictimRules::list_candidates(const NodeInfo& node, const Shape& shape) {
  candidates_.clear();
  // In a large cluster these are not in the cache, and are fetched much sooner together than one by one.
  for (const int task : node.tasks) __builtin_prefetch(&session_.jobs[session_.tasks[task].job]);
  for (const int task : node.tasks) {
    if (permits_at_some_priority(task)) candidates_.push_back({priority_of(task), source_of(task), task});
  }
  const auto key = [](const Candidate& c) { return std::tuple(c.priority, c.source, c.rate, -c.task); };
  const auto kind = [&](const Candidate& c) { return std::tuple(c.priority, c.source, session_.tasks[c.task].job); };
  std::ranges::sort(candidates_, {}, key);
  for (auto first = candidates_.begin(); first != candidates_.end();) {
    const auto end = std::find_if(first, candidates_.end(), [&](const auto& c) { return kind(c) != kind(*first); });
    price({first, end}, shape);
    first = end;
  }
  std::ranges::sort(candidates_, {}, key);
}

// Another queue gives up victims only while it is above its share, though the last may take it below.
bool VictimRules::is_owed(const Candidate& candidate, const Amounts& frees) const {
  const auto job_of = [&](const Candidate& c) -> const JobInfo& { return session_.jobs[session_.tasks[c.task].job]; };
  const JobInfo& job = job_of(candidate);
  if (job.queue == question_.queue) return true;
  Amounts taken;
  for (const auto& [other, freed] : taken_) {
    if (job_of(other).queue == job.queue) taken += is_gang(other.source) ? job_of(other).allocated : freed;
  }
  return proportion::owes(session_.queues[job.queue], taken, is_gang(candidate.source) ? job.allocated : frees);
}

bool VictimRules::take_until_it_fits(int node, const Amounts& request, Amounts& room) {
  taken_.clear();
  for (std::size_t next = 0; next < candidates_.size();) {
    const Candidate& candidate = candidates_[next++];
    Amounts frees = session_.shape_of(candidate.task).request;
    while (is_gang(candidate.source) && next < candidates_.size() && candidates_[next].source == candidate.source &&
           session_.tasks[candidates_[next].task].job == session_.tasks[candidate.task].job) {
      frees += session_.shape_of(candidates_[next++].task).request;
    }
    if (!request.any_requested([&](std::size_t r) { return request[r] > room[r] && frees[r] > 0; })) continue;
    if (!is_owed(candidate, frees)) {
      doubtful_nodes_.push_back(node);
      continue;
    }
    room += frees;
    taken_.emplace_back(candidate, std::move(frees));
    if (request.fits(room)) return true;
  }
  return false;
}

Offer VictimRules::offer(int node, const Shape& shape) {
  const NodeInfo& info = session_.nodes[node];
  if (!shape.request.fits(info.capacity) || !passes_predicates(session_, shape, info)) return kRefusal;
  Amounts room = info.room_for(job_);
  if (!info.holds.empty()) {
    // What a victim frees here would go to the job that holds the node.
    const Amounts held = held_from(job_, info.holds);
    if (shape.request.any_requested([&](std::size_t r) { return held[r] > 0 && room[r] < 0; })) return kRefusal;
  }
  list_candidates(info, shape);
  if (!take_until_it_fits(node, shape.request, room)) return kRefusal;

  const Candidate dearest = taken_.back().first;
  double cost = dearest.cost;
  for (auto index = std::ssize(taken_) - 2; index >= 0; --index) {
    if (shape.request.fits(room - taken_[index].second)) {
      room -= taken_[index].second;
      taken_.erase(taken_.begin() + index);
    } else {
      cost += taken_[index].first.cost;
    }
  }
  const int job = session_.tasks[dearest.task].job;
  return {.priority = dearest.priority,
          .source = dearest.source,
          .cost = cost,
          .position = is_gang(dearest.source) ? 0 : session_.jobs[job].first_task - dearest.task,
          .penalty = penalty(session_, shape, info, room),
          .age = -job};
}

std::optional<VictimRules::Choice> VictimRules::cheapest_room(int task) {
  question_.shape = session_.tasks[task].shape;
  const Shape& shape = session_.shape_of(task);
  const auto best = session_.node_index.best(question_, [&](int node) { return offer(node, shape); });
  if (!best || (scope_ == Scope::queue && best->offer.priority >= priority_)) return std::nullopt;
  Choice choice{best->node};
  for (const auto& [candidate, frees] : taken_) choice.tasks.push_back(candidate.task);
  return choice;
}

}  // namespace fanfold::sched
