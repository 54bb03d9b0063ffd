#include "pool/client/reports.h"

#include <algorithm>
#include <iterator>

namespace fanfold::pool {

Overview fetch_overview(Client& client, std::span<const JobId> jobs, std::int64_t most_finished) {
  auto overview = client.ask<Overview>(Status{.jobs = {jobs.begin(), jobs.end()}, .most_finished = most_finished});
  // A long history comes in pages, so that the daemon is never busy with it for long.
  std::int64_t left =
      most_finished - std::ranges::count_if(overview.jobs, [](const JobView& job) { return job.finished.has_value(); });
  while (left > 0 && overview.earlier_jobs > 0) {
    auto page = client.ask<Overview>(
        Status{.lists_unfinished = false, .finished_before = overview.earlier_jobs + 1, .most_finished = left});
    if (page.jobs.empty()) break;
    left -= std::ssize(page.jobs);
    overview.earlier_jobs = page.earlier_jobs;
    std::ranges::move(page.jobs, std::back_inserter(overview.jobs));
  }
  std::ranges::sort(overview.jobs, {}, &JobView::id);
  return overview;
}

double in_whole_units(const std::string& resource, std::int64_t amount) {
  return static_cast<double>(amount) / (resource == sched::kCpu ? 1000 : 1);
}

}  // namespace fanfold::pool
