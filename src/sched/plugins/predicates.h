#pragma once

#include "sched/session/session.h"

namespace fanfold::sched {

// Whether a task of this shape may go to the node, room aside.
[[nodiscard]] inline bool passes_predicates(const Session& session, const Shape& shape, const NodeInfo& node) {
  if (!node.spec->schedulable) return false;
  if (!session.tiers.heeds(Plugin::predicates, Hook::predicate)) return true;
  const Labels& labels = node.spec->labels;
  return std::includes(labels.begin(), labels.end(), shape.selector->begin(), shape.selector->end());
}

}  // namespace fanfold::sched
