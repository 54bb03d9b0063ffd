#pragma once

#include <array>

#include "net/transport.h"

// The conversations of a job. Each has one receiver on a rank.
namespace fanfold::net::channels {

inline constexpr Channel kRows = 0;
inline constexpr Channel kResults = 1;
inline constexpr Channel kCollectives = 2;
inline constexpr Channel kGang = 3;  // heartbeats and failures
inline constexpr Channel kKernelRequests = 4;
inline constexpr Channel kReports = 5;  // progress and finished partitions, to rank 0
inline constexpr Channel kTasks = 6;
inline constexpr Channel kTaskReplies = 7;
inline constexpr Channel kBriefs = 8;
inline constexpr Channel kStates = 9;
inline constexpr Channel kCarriedRows = 10;
inline constexpr Channel kClocks = 15;

inline constexpr Channel kPerJob = 16;

// Those on which a runner may be waiting when its job ends.
inline constexpr std::array kOfRunners{kTaskReplies, kStates};

}  // namespace fanfold::net::channels
