#include <gtest/gtest.h>

#include "base/error.h"
#include "report_support.h"

namespace fanfold::trace::by_hand {
namespace {

using Lines = std::vector<std::string>;

Lines paired(std::vector<std::vector<Event>> threads) {
  const Trace trace = trace_of({process_of(std::move(threads), 100)});
  const Pairing pairing = pair_events(trace, trace.processes[0]);
  Lines lines;
  for (const Region& region : pairing.regions) {
    lines.push_back(text("{}({}) {}-{}{}{}", trace.names[region.name].text, region.parameter_open,
                         region.start / kMillisecond, region.end / kMillisecond, region.is_open() ? " open" : "",
                         region.is_cut ? " cut" : ""));
  }
  for (const auto& [name, count] : pairing.stray_ends)
    lines.push_back(text("{} stray {}", count, trace.names[name].text));
  return lines;
}

TEST(Pairing, AnEndClosesItsOwnThreadsLatest) {
  EXPECT_EQ(paired({{begin(0, step, 1), begin(1, step, 2), end(5, step, 1)}, {end(3, step, 2)}}),
            (Lines{"step(1) 0-100 open", "step(2) 1-5", "1 stray step"}));
}

TEST(Pairing, DifferentNamesMayOverlap) {
  EXPECT_EQ(paired({{begin(0, step), begin(1, solve), end(2, step), end(3, solve)}}),
            (Lines{"step(0) 0-2", "solve(0) 1-3"}));
}

TEST(Pairing, MatchedRegionsGoByParameterAcrossThreads) {
  EXPECT_EQ(paired({{end(4, job, 7), end(5, job, 9), end(6, job, -1), end(7, job, -1)},
                    {begin(0, job, 5), begin(1, job, 7), begin(2, job, 8), begin(3, job, 7)}}),
            (Lines{"job(5) 0-100 open", "job(7) 1-7", "job(8) 2-6", "job(7) 3-4", "1 stray job"}));
}

TEST(Pairing, ABeginComesBeforeAnotherThreadsEndAtTheSameTime) {
  EXPECT_EQ(paired({{end(1, job, 1)}, {begin(1, job, 1)}}), (Lines{"job(1) 1-1"}));
}

TEST(Pairing, NoPairReachesAcrossAGap) {
  EXPECT_EQ(
      paired({{begin(0, step, 1), begin(2, solve), gap(2), end(50, step, 9), begin(51, step, 10), end(52, step)}}),
      (Lines{"step(1) 0-2 cut", "solve(0) 2-2 cut", "step(10) 51-52", "1 stray step"}));
}

TEST(Pairing, AnyThreadsGapMayHaveHeldAMatchedEnd) {
  EXPECT_EQ(paired({{begin(0, job, 1), begin(15, job, 2), end(30, job, 1), begin(31, job, 3), end(32, job, 3)},
                    {begin(5, step), end(10, step), gap(10), begin(20, step)}}),
            (Lines{"job(1) 0-10 cut", "step(0) 5-10", "job(2) 15-15 cut", "step(0) 20-100 open", "job(3) 31-32",
                   "1 stray job"}));
}

TEST(Pairing, ALeadingGapReachesBackToTheStart) {
  EXPECT_EQ(paired({{begin(1, job, 1), begin(30, job, 2)}, {gap(20), end(20, step)}}),
            (Lines{"job(1) 1-1 cut", "job(2) 30-100 open", "1 stray step"}));
}

}  // namespace
}  // namespace fanfold::trace::by_hand
