#include <gtest/gtest.h>

#include "queue_fixtures.h"
#include "tasks/queue/dispatch.h"

namespace fanfold::tasks::testing {
namespace {

class Dispatch : public ::testing::Test {
 protected:
  Member& add(net::Rank rank, int slots, int polls) {
    Member& member = ledger_.members().try_emplace(rank, network_.transport(0), rank).first->second;
    member.slots = slots;
    member.polls.assign(polls, at(0));
    return member;
  }
  static Time at(double seconds) { return Time() + duration_of(seconds); }

  Network network_;
  Ledger ledger_{{}, 30};
};

TEST_F(Dispatch, AShortCycleIsSharedBySlotsAndNotByPolls) {
  const Member& greedy = add(1, 1, 64);
  const Member& modest = add(2, 1, 1);
  const Member& wide = add(3, 2, 64);
  CheckedSource source(0, 8);
  answer_polls(ledger_, source, at(0));
  EXPECT_EQ(greedy.held.size(), 2);
  EXPECT_EQ(modest.held.size(), 1);
  EXPECT_EQ(wide.held.size(), 4);
}

TEST_F(Dispatch, OnlyPollsThatHaveWaitedTimeOut) {
  Member& member = add(1, 1, 2);
  member.polls.push_back(at(0.5));
  time_out_polls(member, 1, at(1.2));
  EXPECT_EQ(member.polls.size(), 1);
  EXPECT_FALSE(member.outbox.is_empty());
}

TEST_F(Dispatch, ALateResultCountsIfItIsFirstAndTheOtherIsDropped) {
  Member& slow = add(1, 1, 5);
  CheckedSource source(0, 1);
  answer_polls(ledger_, source, at(0));
  ledger_.expire(slow, source, at(299));
  EXPECT_EQ(source.backlog(), 0);
  ledger_.expire(slow, source, at(301));
  EXPECT_EQ(source.backlog(), 1);
  EXPECT_FALSE(slow.takes_tasks());

  Member& other = add(2, 1, 1);
  answer_polls(ledger_, source, at(301));
  ledger_.finish(0, slow, "late", source, at(302));
  ledger_.finish(0, other, "later", source, at(303));
  EXPECT_EQ(source.results.at(0), "late");
  EXPECT_TRUE(slow.takes_tasks());
}

TEST(Lease, FollowsTheLongestTaskAndDoubles) {
  Lease lease(0, 30);
  lease.record_task(0.1);
  EXPECT_EQ(lease.seconds(0), 30);
  lease.record_task(50);
  lease.record_task(1);
  EXPECT_EQ(lease.seconds(0), 500);
  EXPECT_EQ(Lease(2, 30).seconds(3), 16);
}

std::optional<Blame::Verdict> lose(Blame& blame, const std::vector<Blame::Held>& held) {
  return blame.record_loss(held);
}

TEST(Blame, NeverFallsOnATaskThatWasQueuedOrHadCompany) {
  Blame blame(1);
  for (int loss = 0; loss < 10; ++loss) EXPECT_FALSE(lose(blame, {{1}, {2, true, false}, {3, false, true}}));
  EXPECT_EQ(blame.caution_for(0), Caution::none);
  EXPECT_EQ(blame.caution_for(1), Caution::announced);
  EXPECT_EQ(blame.caution_for(2), Caution::alone);
}

TEST(Blame, NeedsMoreDeathsWhereRunnersDieAnyway) {
  Blame blame(2);
  EXPECT_FALSE(lose(blame, {}));
  EXPECT_FALSE(lose(blame, {{1}, {2}}));
  blame.acquit(1);
  blame.acquit(2);
  for (int loss = 0; loss < 3; ++loss) EXPECT_FALSE(lose(blame, {{3, true, true}}));
  EXPECT_EQ(lose(blame, {{3, true, true}}).value_or(Blame::Verdict{}).runners, 4);
}

}  // namespace
}  // namespace fanfold::tasks::testing
