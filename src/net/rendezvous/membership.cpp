#include "net/rendezvous/membership.h"

namespace fanfold::net {

Deadline deadline_after(double seconds) {
  return Deadline::clock::now() +
         std::chrono::duration_cast<Deadline::duration>(std::chrono::duration<double>(seconds));
}

std::string describe_absence(const GangOptions& options, const std::set<Rank>& present) {
  std::string list;
  int missing = 0;
  for (Rank first = 0; first < options.ranks; ++first) {
    if (present.contains(first)) continue;
    Rank last = first;
    while (last + 1 < options.ranks && !present.contains(last + 1)) ++last;
    if (last < first + 3) last = first;
    list += text("{}{}{}", list.empty() ? "" : ", ", first, last > first ? text("-{}", last) : "");
    missing += last - first + 1;
    first = last;
  }
  if (missing == 0) return text("rank 0 did not start the job within {} s (--setup-timeout)", options.setup_timeout);
  return text("{} {} did not join within {} s (--setup-timeout)", missing == 1 ? "rank" : "ranks", list,
              options.setup_timeout);
}

}  // namespace fanfold::net
