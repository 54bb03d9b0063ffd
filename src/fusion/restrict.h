#pragma once

#include "fusion/graph.h"

namespace fanfold::fusion {

// Gives a driver to all that can be computed from the entries of a sparse matrix alone: cell-wise results that are zero
// elsewhere, aggregates of those that are constant elsewhere, and their products with dense matrices. What feeds them,
// dense products included, is copied and given the same driver, so the originals are computed only if others need them.
[[nodiscard]] Graph restrict_to_entries(Graph graph);

}  // namespace fanfold::fusion
