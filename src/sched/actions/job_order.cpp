#include "sched/actions/job_order.h"

#include <limits>

#include "sched/plugins/drf.h"
#include "sched/plugins/gang.h"

namespace fanfold::sched {

JobOrder::JobOrder(const Session& session)
    : session_(session), lines_(session.queues.size()), is_overtaken_(session.jobs.size()) {
  std::int64_t latest_running_junior = std::numeric_limits<std::int64_t>::min();
  for (std::size_t id = session.jobs.size(); id-- > 0;) {
    const JobInfo& job = session.jobs[id];
    is_overtaken_[id] = latest_running_junior > job.spec->arrival && !gang::is_pipelined(job);
    if (job.was_running) latest_running_junior = std::max(latest_running_junior, job.spec->arrival);
  }
}

void JobOrder::push(int job) {
  const JobInfo& info = session_.jobs[job];
  Rank rank;
  rank.second = job;
  auto* opinion = rank.first.begin();
  for (const Plugin plugin : session_.tiers.job_order()) {
    if (plugin == Plugin::priority) opinion->first = ~info.priority;
    if (plugin == Plugin::gang) opinion->first = gang::is_pipelined(info) ? 1 : 0;
    if (plugin == Plugin::drf) opinion->second = drf::share(session_, info.allocated);
    ++opinion;
  }
  if (!session_.tiers.heeds(Plugin::priority, Hook::job_order)) opinion->first = info.spec->arrival;
  lines_[info.queue].jobs.push(rank);
}

void JobOrder::put_off(int job) {
  push(job);
  lines_[session_.jobs[job].queue].is_put_off = true;
}

// A job that a later one has overtaken goes early, so that its hold is there before other queues take the room.
std::tuple<bool, std::int64_t, int, double, int> JobOrder::queue_rank(std::size_t queue) const {
  const QueueInfo& info = session_.queues[queue];
  const int first_job = lines_[queue].jobs.top().second;
  const bool by_proportion = session_.tiers.heeds(Plugin::proportion, Hook::queue_order);
  return {lines_[queue].is_put_off, by_proportion ? ~info.spec->priority : 0,
          is_overtaken_[first_job] ? first_job : std::numeric_limits<int>::max(),
          by_proportion ? info.allocated.share_of(info.deserved) : 0, first_job};
}

std::optional<JobOrder::Turn> JobOrder::pop() {
  std::optional<std::size_t> first;
  for (std::size_t queue = 0; queue < lines_.size(); ++queue) {
    if (!lines_[queue].jobs.empty() && (!first || queue_rank(queue) < queue_rank(*first))) first = queue;
  }
  if (!first) return std::nullopt;
  Line& line = lines_[*first];
  const Turn turn{line.jobs.top().second, line.is_put_off};
  line.jobs.pop();
  line.is_put_off = false;
  return turn;
}

}  // namespace fanfold::sched
