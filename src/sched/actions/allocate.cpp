// The actions that evict nobody: allocate and backfill.

#include "sched/actions/actions.h"
#include "sched/placement/placing.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

bool place_all(Session& session, const Need& need) {
  Statement statement(session);
  std::size_t placed = 0;
  while (placed < need.tasks.size() && place_task(session, statement, need.tasks[placed], need.core)) ++placed;
  if (placed < need.tasks.size()) {
    statement.discard();
    // The best nodes for one shape may be the only ones for the next, so scores give way to any placement at all.
    if (placed < static_cast<std::size_t>(need.groups[0].count)) return false;
    const auto nodes = pack(session, need, [&](int node) { return session.nodes[node].room_for(need.job); });
    if (!nodes) return false;
    for (std::size_t i = 0; i < nodes->size(); ++i) statement.pipeline(need.tasks[i], (*nodes)[i], need.core);
  }
  statement.commit();
  return true;
}

}  // namespace

bool allocate(Session& session, const Need& need) {
  if (!session.tiers.runs(Action::allocate) || need.total.is_nothing()) return false;
  const Amounts ceiling = proportion::ceiling(session, need.job, need.total);
  return need.total.fits(proportion::headroom(session, need.job, ceiling)) && place_all(session, need);
}

bool backfill(Session& session, const Need& need) {
  return session.tiers.runs(Action::backfill) && need.total.is_nothing() && place_all(session, need);
}

}  // namespace fanfold::sched
