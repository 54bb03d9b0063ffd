#include "jobs/host/rank_statistics.h"

#include <array>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"

namespace fanfold::jobs {

std::string rank_statistics(split::Ranks& ranks) {
  const std::array own{ranks.most_held_bytes(), static_cast<Index>(peak_memory())};
  const std::vector<Index> all = ranks.all_gather(own);
  std::string lines;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    lines += text("rank {}: at most {} of split matrices, and {} in its process\n", rank,
                  size_text(all[rank * own.size()]), size_text(all[(rank * own.size()) + 1]));
  }
  for (const auto& [who, tally] : ranks.gathered())
    lines += text("gathered by {}: {} in {}\n", who, size_text(tally.bytes), counted(tally.times, "call"));
  return lines;
}

}  // namespace fanfold::jobs
