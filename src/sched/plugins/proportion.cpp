#include "sched/plugins/proportion.h"

#include <utility>

#include "sched/placement/need.h"
#include "sched/plugins/gang.h"

namespace fanfold::sched::proportion {
namespace {

// A queue's part in one resource.
struct Bid {
  std::int64_t weight;
  Amount least;
  Amount most;

  [[nodiscard]] Amount at(long double level) const {
    const long double fair = level * static_cast<long double>(weight);
    return fair >= static_cast<long double>(most) ? most : std::max(static_cast<Amount>(fair), least);
  }
};

// The most that a unit of weight can be given. Splitting by weight, capping, lifting and sharing out the rest again
// ends at the same level.
long double water_level(const std::vector<Bid>& bids, Amount total) {
  const auto is_affordable = [&](long double level) {
    Amount sum = 0;
    for (const Bid& bid : bids) sum += bid.at(level);
    return sum <= total;
  };
  long double low = 0;
  auto high = static_cast<long double>(total + 1);
  if (is_affordable(high)) return high;
  constexpr int kMostHalvings = 200;
  for (int halving = 0; halving < kMostHalvings; ++halving) {
    const long double middle = (low + high) / 2;
    if (middle == low || middle == high) break;
    (is_affordable(middle) ? low : high) = middle;
  }
  return low;
}

Amounts demand_of(const Session& session, const QueueInfo& queue) {
  Amounts demand = queue.allocated;
  for (const int id : queue.jobs) {
    const JobInfo& job = session.jobs[id];
    if (!job.obstacle.empty() || job.count(TaskState::pending) + job.count(TaskState::releasing) == 0) continue;
    demand += session.request_of(unplaced_tasks(session, id));
  }
  return demand;
}

bool is_overused(const QueueInfo& queue) { return queue.deserved.fits(queue.allocated); }

bool share_binds(const Session& session, const QueueInfo& queue) {
  // Under reclaim it always does, or a queue would at once take back what had been reclaimed from it.
  const Tiers& tiers = session.tiers;
  return tiers.heeds(Plugin::proportion, Hook::allocatable) || tiers.evicts_by(Action::reclaim) ||
         (tiers.heeds(Plugin::proportion, Hook::overused) && is_overused(queue));
}

// The requests that the job could reclaim for.
std::vector<Amounts> claims_of(Session& session, int job) {
  std::vector<Amounts> claims;
  if (!gang::is_pipelined(session.jobs[job])) {
    for (const Need& need : feasible_minimums(session, job)) claims.push_back(need.total);
    return claims;
  }
  std::set<int> shapes;
  for (const int task : unplaced_tasks(session, job)) {
    if (shapes.insert(session.tasks[task].shape).second && fits_empty_nodes(session, Need(session, {task}, false))) {
      claims.push_back(session.shape_of(task).request);
    }
  }
  return claims;
}

bool has_claim(Session& session, const QueueInfo& queue) {
  const Amounts unused = queue.share - queue.allocated;
  for (const int id : queue.jobs) {
    JobInfo& job = session.jobs[id];
    if (!job.obstacle.empty() || (gang::is_pipelined(job) && !session.tiers.surplus_starves())) continue;
    if (!job.claims) job.claims = claims_of(session, id);
    for (const Amounts& claim : *job.claims) {
      if (!claim.is_nothing() && claim.fits(unused)) return true;
    }
  }
  return false;
}

}  // namespace

void set_limits(Session& session) {
  Amounts guaranteed;
  for (const QueueInfo& queue : session.queues) guaranteed += session.amounts_of(queue.spec->guarantee);
  for (QueueInfo& queue : session.queues) {
    const Amounts own = session.amounts_of(queue.spec->guarantee);
    queue.limit = session.amounts_of(queue.spec->capability, kUnlimited);
    for (std::size_t r = 0; r < session.resources.size(); ++r) {
      const Amount others = guaranteed[r] - own[r];
      if (others > 0) queue.limit.set(r, std::min(queue.limit[r], std::max(session.total[r] - others, own[r])));
    }
  }
}

void set_shares(Session& session) {
  std::vector<Amounts> demands;
  std::vector<Amounts> guarantees;
  for (const QueueInfo& queue : session.queues) {
    demands.push_back(demand_of(session, queue));
    guarantees.push_back(session.amounts_of(queue.spec->guarantee));
  }
  for (std::size_t r = 0; r < session.resources.size(); ++r) {
    std::vector<Bid> bids;
    for (std::size_t q = 0; q < session.queues.size(); ++q) {
      const QueueInfo& queue = session.queues[q];
      const Amount least = std::min(guarantees[q][r], queue.limit[r]);
      const Amount most = std::max(std::min({demands[q][r], queue.limit[r], session.total[r]}), least);
      bids.push_back({std::max<std::int64_t>(queue.spec->weight, 0), least, most});
    }
    const long double level = water_level(bids, session.total[r]);
    for (std::size_t q = 0; q < session.queues.size(); ++q) {
      QueueInfo& queue = session.queues[q];
      const Amount deserved = bids[q].at(level);
      queue.deserved.set(r, deserved);
      queue.share.set(r, deserved >= std::min(demands[q][r], session.total[r]) ? queue.limit[r] : deserved);
    }
  }
}

Amounts hard_ceiling(const Session& session, const QueueInfo& queue) {
  return session.tiers.heeds(Plugin::proportion, Hook::allocatable) ? queue.limit : session.amounts_of({}, kUnlimited);
}

bool needs_to_borrow(const Session& session, int job, const Amounts& request) {
  const QueueInfo& queue = session.queue_of(job);
  return share_binds(session, queue) && !request.fits(headroom(session, job, queue.share));
}

bool may_borrow(Session& session, int job) {
  for (QueueInfo& other : session.queues) {
    if (&other == &session.queue_of(job)) continue;
    if (!other.has_claim) other.has_claim = has_claim(session, other);
    if (*other.has_claim) return false;
  }
  return true;
}

Amounts ceiling(Session& session, int job, const Amounts& request) {
  const QueueInfo& queue = session.queue_of(job);
  const bool is_refused = needs_to_borrow(session, job, request) && !may_borrow(session, job);
  return is_refused ? queue.share : hard_ceiling(session, queue);
}

Amounts headroom(const Session& session, int job, const Amounts& ceiling) {
  const QueueInfo& queue = session.queue_of(job);
  return ceiling - queue.allocated - held_from(job, queue.holds);
}

bool owes(const QueueInfo& queue, const Amounts& taken, const Amounts& frees) {
  return frees.any_requested([&](std::size_t r) { return queue.allocated[r] - taken[r] > queue.share[r]; });
}

}  // namespace fanfold::sched::proportion
