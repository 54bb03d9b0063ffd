#pragma once

#include "sched/placement/need.h"
#include "sched/session/statement.h"

// Finding room without evicting.
namespace fanfold::sched {

// The sum of the plugins' scores, as an Offer's penalty.
[[nodiscard]] std::int64_t penalty(const Session& session, const Shape& shape, const NodeInfo& node,
                                   const Amounts& room);

// Pipelines the task on the best-scoring node that has idle room, or else on the best with future-idle room, unless
// that is dearer than `dearest`.
[[nodiscard]] bool place_task(Session& session, Statement& statement, int task, bool core,
                              Source dearest = Source::releasing);

// A node for each of the tasks, given each node's room. It is exact for identical tasks. For others it is first fit,
// with a bounded search when that fails.
[[nodiscard]] std::optional<std::vector<int>> pack(const Session& session, const Need& need,
                                                   FunctionRef<Amounts(int node)> room_of);

}  // namespace fanfold::sched
