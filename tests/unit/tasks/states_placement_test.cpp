#include <algorithm>
#include <map>
#include <set>

#include "states_support.h"
#include "tasks/states/placement.h"

namespace fanfold::tasks {
namespace {

using Ids = std::vector<StateId>;
using Parents = std::vector<Ids>;
using Ranks = std::vector<net::Rank>;
using Numbers = std::vector<std::int64_t>;

// Children with one parent each, of cycle 1.
Parents children_of(const Numbers& batches) {
  Parents parents;
  for (const std::int64_t batch : batches) parents.push_back({{1, batch}});
  return parents;
}

void hold(Placement& placement, net::Rank runner, const Numbers& batches) {
  for (const std::int64_t batch : batches) placement.learn(runner, {.gained = {{1, batch}}});
}

Numbers batches_for(Placement& placement, const Ranks& runners) {
  Numbers batches;
  for (const net::Rank runner : runners) batches.push_back(placement.next_for(runner)->batch);
  return batches;
}

TEST(Placement, GivesEachRunnerNeighboursInTheFirstCycle) {
  Placement placement;
  placement.begin_cycle(Parents(8));
  EXPECT_EQ(batches_for(placement, {0, 1, 2, 3, 0, 1, 2, 3}), (Numbers{0, 4, 2, 6, 1, 5, 3, 7}));
  EXPECT_FALSE(placement.next_for(0));
}

TEST(Placement, SendsChildrenToTheirParentsHolder) {
  Placement placement;
  hold(placement, 1, {0, 2});
  hold(placement, 2, {1, 3});
  placement.begin_cycle(children_of({0, 1, 2, 3}));
  EXPECT_EQ(batches_for(placement, {2, 2, 1, 1}), (Numbers{1, 3, 0, 2}));
}

TEST(Placement, PrefersABatchWithAllItsParentsAtHand) {
  Placement placement;
  hold(placement, 1, {1, 2});
  hold(placement, 2, {0, 3});
  placement.begin_cycle({{{1, 0}, {1, 1}}, {{1, 1}, {1, 2}}, {{1, 3}}, {{1, 3}}});
  EXPECT_EQ(batches_for(placement, {1, 1}), (Numbers{1, 0}));
}

TEST(Placement, AnIdleRunnerTakesThePopularParentAndStaysWithIt) {
  Placement placement;
  hold(placement, 1, {0, 1, 2});
  placement.begin_cycle(children_of({0, 1, 1, 1, 1, 2}));
  EXPECT_EQ(batches_for(placement, {2, 1, 2, 1, 2, 1}), (Numbers{1, 0, 2, 5, 3, 4}));
}

TEST(Placement, SpreadsOnlyTheParentsThatAreOnTooFewRunners) {
  Placement placement;
  hold(placement, 0, {0, 1});
  Numbers parents(12, 0);
  parents.resize(17, 1);
  placement.begin_cycle(children_of(parents));
  // Children per runner: 12 against 5, then 11 / 2 against 5, then 10 / 3 against 5.
  EXPECT_EQ(batches_for(placement, {1, 2, 3}), (Numbers{0, 1, 12}));
}

TEST(Placement, NamesHoldersInVaryingOrderAndThenFetchers) {
  Placement placement;
  for (const net::Rank runner : {1, 2, 3, 4, 5}) hold(placement, runner, {0});
  placement.begin_cycle(children_of(Numbers(60, 0)));
  placement.next_for(6);
  std::set<net::Rank> asked_first;
  while (const auto assignment = placement.next_for(7)) {
    const Ranks& holders = assignment->parents.at(0).holders;
    ASSERT_EQ(holders.size(), 4);
    EXPECT_EQ(std::ranges::count(holders, 1), 1) << "the maker";
    EXPECT_EQ(holders.back(), 6);
    asked_first.insert(holders.front());
  }
  EXPECT_EQ(asked_first, (std::set{1, 2, 3, 4, 5}));
}

TEST(Placement, ForgetsLostStatesAndLostRunners) {
  Placement placement;
  for (const net::Rank runner : {1, 2, 3}) hold(placement, runner, {0});
  placement.begin_cycle(children_of({0, 0}));
  placement.learn(1, {.lost = {{1, 0}}});
  placement.next_for(4);
  placement.forget(2);
  placement.forget(4);
  EXPECT_EQ(placement.next_for(5)->parents.at(0).holders, Ranks{3});
}

TEST(Placement, OwesABatchAgainUntilSomeRunnerFinishesIt) {
  Placement placement;
  placement.begin_cycle(children_of({0}));
  placement.next_for(1);
  placement.take_back(0);
  placement.take_back(0);
  EXPECT_EQ(placement.owed(), 1);
  EXPECT_EQ(placement.next_for(2)->batch, 0);
  placement.take_back(0);
  placement.finish(0);
  placement.take_back(0);
  EXPECT_EQ(placement.owed(), 0);
  EXPECT_FALSE(placement.next_for(1));
}

TEST(Placement, CallsAStateSpentOnlyWhenNoUnfinishedBatchNeedsIt) {
  Placement placement;
  hold(placement, 1, {0, 1, 2});
  placement.begin_cycle(children_of({0, 0, 1, 1, 1}));
  EXPECT_EQ(placement.next_for(1)->spent, (Ids{{1, 2}}));
  EXPECT_EQ(placement.next_for(1)->spent, Ids{});
  placement.finish(0);
  EXPECT_EQ(placement.next_for(1)->spent, Ids{});
  placement.finish(1);
  EXPECT_EQ(placement.next_for(1)->spent, (Ids{{1, 0}}));
}

// It would take minutes if a call took time in proportion to the batches.
TEST(Placement, HandsOutManyBatchesOnceEachAndMostlyLocally) {
  constexpr std::int64_t kBatches = 100'000;
  constexpr int kRunners = 16;
  std::minstd_rand random;
  Placement placement;
  Parents parents(kBatches);
  std::vector<std::set<StateId>> held(kRunners);
  for (std::int64_t cycle = 1; cycle <= 2; ++cycle) {
    placement.begin_cycle(parents);
    std::vector<int> times(kBatches);
    std::int64_t misses = 0;
    while (placement.owed() > 0) {
      const auto runner = static_cast<net::Rank>(random() % kRunners);
      const Placement::Assignment assignment = *placement.next_for(runner);
      for (const WantedState& parent : assignment.parents) misses += held[runner].insert(parent.id).second ? 1 : 0;
      if (random() % 1000 == 0) {
        placement.take_back(assignment.batch);
        continue;
      }
      ++times[assignment.batch];
      held[runner].insert({cycle, assignment.batch});
      placement.learn(runner, {.gained = {{cycle, assignment.batch}}});
      placement.finish(assignment.batch);
    }
    EXPECT_EQ(std::ranges::count(times, 1), kBatches);
    EXPECT_LT(misses, kBatches / 20);
    // Half the batches are one parent's, and the others have two parents each.
    for (std::int64_t batch = 0; batch < kBatches; ++batch) {
      parents[batch] = batch < kBatches / 2 ? Ids{{cycle, 0}} : Ids{{cycle, batch - 1}, {cycle, batch}};
    }
  }
}

}  // namespace
}  // namespace fanfold::tasks
