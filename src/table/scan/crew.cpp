#include "table/scan/crew.h"

#include <numeric>

namespace fanfold::table {

std::size_t first_of_share(std::span<const std::int64_t> costs, int rank, int ranks) {
  if (rank == ranks) return costs.size();
  const double start = std::accumulate(costs.begin(), costs.end(), 0.0) * rank / ranks;
  double before = 0;
  std::size_t first = 0;
  // An item goes to the rank that has its middle.
  for (; first < costs.size(); ++first) {
    const auto cost = static_cast<double>(costs[first]);
    if (before + (cost / 2) >= start) break;
    before += cost;
  }
  return first;
}

}  // namespace fanfold::table
