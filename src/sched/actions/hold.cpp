#include <utility>

#include "sched/actions/actions.h"
#include "sched/placement/placing.h"
#include "sched/plugins/predicates.h"
#include "sched/plugins/proportion.h"

namespace fanfold::sched {
namespace {

bool fits_quota_without_juniors(Session& session, const Need& need) {
  Amounts left = proportion::headroom(session, need.job, proportion::ceiling(session, need.job, need.total));
  const std::vector<int>& jobs = session.queue_of(need.job).jobs;
  for (auto job = jobs.rbegin(); *job > need.job && !need.total.fits(left); ++job) left += session.jobs[*job].allocated;
  return need.total.fits(left);
}

Amounts room_without_juniors(const Session& session, int job, const NodeInfo& node) {
  Amounts room = node.room_for(job);
  for (const int task : node.tasks) {
    if (session.tasks[task].job > job) room += session.shape_of(task).request;
  }
  return room;
}

Amounts usable_part(const Session& session, const Need& need, const NodeInfo& node, const Amounts& room) {
  Amounts usable;
  for (const Need::Group group : need.groups) {
    const Shape& shape = session.shapes[group.shape];
    if (passes_predicates(session, shape, node)) usable.add(shape.request, shape.request.times_in(room, group.count));
  }
  usable.lower_to(room);
  usable.raise_to({});
  return usable;
}

}  // namespace

// Nobody knows which jobs will end first, so it holds every node that could serve it. Holding only enough of them
// might choose one whose job runs for a week, while short jobs come and go on the others.
bool hold(Session& session, const Need& need) {
  if (session.last_placed_job <= need.job || !fits_quota_without_juniors(session, need)) return false;
  const auto room_of = [&](int node) { return room_without_juniors(session, need.job, session.nodes[node]); };
  if (!pack(session, need, room_of)) return false;

  for (int node = 0; std::cmp_less(node, session.nodes.size()); ++node) {
    Amounts usable = usable_part(session, need, session.nodes[node], room_of(node));
    if (!usable.is_nothing()) session.add_hold(node, {need.job, std::move(usable)});
  }
  session.queues[session.jobs[need.job].queue].holds.push_back({need.job, need.total});
  session.holders.push_back(need.job);
  return true;
}

}  // namespace fanfold::sched
