#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sched/session/amounts.h"

namespace fanfold::sched {

// The arguments of the binpack or the spread plugin.
struct Scoring {
  bool packs;
  double weight;
  std::map<std::string, double, std::less<>> resource_weights;
};

// Scores a node by how full the task would leave it, or how empty: 100 x the weight x the weighted mean over the
// resources that the task asks for.
class NodeScorer {
 public:
  NodeScorer(const Scoring& scoring, std::span<const std::string> resources)
      : packs_(scoring.packs), weight_(scoring.weight) {
    for (const std::string& name : resources) {
      const auto found = scoring.resource_weights.find(name);
      resource_weights_.push_back(found == scoring.resource_weights.end() ? 0 : found->second);
    }
  }

  // The request must fit the room.
  [[nodiscard]] double score(const Amounts& request, const Amounts& room, const Amounts& capacity) const {
    double sum = 0;
    double weights = 0;
    for (std::size_t r = 0; r < resource_weights_.size(); ++r) {
      if (request[r] == 0) continue;
      const double left = static_cast<double>(room[r] - request[r]) / static_cast<double>(capacity[r]);
      sum += resource_weights_[r] * (packs_ ? 1 - left : left);
      weights += resource_weights_[r];
    }
    return weights > 0 ? 100 * weight_ * sum / weights : 0;
  }

 private:
  bool packs_;
  double weight_;
  std::vector<double> resource_weights_;
};

}  // namespace fanfold::sched
