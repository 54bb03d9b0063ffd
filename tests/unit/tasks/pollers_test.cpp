#include "tasks/pollers/pollers.h"

#include <gtest/gtest.h>

#include <cmath>
#include <future>

#include "fanfold/error.h"

namespace fanfold::tasks {
namespace {

using Policy = PollerOptions::Policy;

// Time passes only when the test says so.
class ManualTimer final : public Timer {
 public:
  bool wait(double seconds) override {
    std::unique_lock lock(mutex_);
    asked_for = seconds;
    ++waits_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_cancelled_ || passed_ >= waits_; });
    return !is_cancelled_;
  }
  void cancel() override {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    changed_.notify_all();
  }
  // Returns when the next wait has begun.
  void pass() {
    std::unique_lock lock(mutex_);
    ++passed_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return waits_ > passed_; });
  }

  std::atomic<double> asked_for = 0;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int waits_ = 0;
  int passed_ = 0;
  bool is_cancelled_ = false;
};

void record(LinearAutoscaler& scaler, int tasks, int empties) {
  for (int poll = 0; poll < tasks + empties; ++poll) {
    scaler.record(poll < tasks ? PollOutcome::task : PollOutcome::empty);
  }
}

TEST(LinearPolicy, FollowsItsTable) {
  struct Row {
    int current, tasks, empties, usage, result;
  };
  constexpr int kNone = -1;
  for (const Row row : {Row{10, 60, 40, 600, 10}, Row{10, 599, 401, 599, 9}, Row{10, 13, 7, 650, 10},
                        Row{10, 9, 1, 900, 15}, Row{10, 1, 2, 333, 5}, Row{10, 0, 7, 0, 1}, Row{16, 9, 1, 900, 20},
                        Row{1, 999, 1, 999, 1}, Row{1, 1, 0, 1000, 20}, Row{10, 0, 0, kNone, 10}}) {
    ResizableSemaphore permits(row.current);
    ManualTimer timer;
    int usage = kNone;
    LinearAutoscaler scaler({.least = 1, .most = 20, .target = 0.6}, permits, timer,
                            {[&](const ScalingRound& round) { usage = round.usage; }});
    record(scaler, row.tasks, row.empties);
    scaler.record(PollOutcome::failed);
    timer.pass();
    EXPECT_EQ(usage, row.usage) << row.tasks;
    EXPECT_EQ(permits.limit(), row.result) << row.tasks;
  }
}

TEST(LinearPolicy, ATargetOfZeroAsksForTheMost) { EXPECT_EQ(recommend_linearly(3, 0, {.most = 20, .target = 0}), 20); }

TEST(LinearPolicy, ADryRunLeavesOutOnlyTheNewLimit) {
  ResizableSemaphore permits(10);
  ManualTimer timer;
  std::vector<int> heard;
  LinearAutoscaler scaler({.most = 20, .cooldown = 7, .dry_run = true}, permits, timer,
                          {[&](const ScalingRound& round) { heard.push_back(round.current); },
                           [&](const ScalingRound& round) { heard.push_back(round.proposed); }});
  record(scaler, 9, 1);
  timer.pass();
  timer.pass();
  record(scaler, 1, 2);
  timer.pass();
  EXPECT_EQ(heard, (std::vector{10, 15, 10, 5}));
  EXPECT_EQ(permits.limit(), 10);
  EXPECT_EQ(timer.asked_for, 7);
}

TEST(LinearPolicy, StoppingCancelsTheWaitAndFailsBlockedAcquisitions) {
  ResizableSemaphore permits(1);
  SteadyTimer timer;
  LinearAutoscaler scaler({.cooldown = 1e9}, permits, timer, {});
  ASSERT_TRUE(permits.acquire());
  auto blocked = std::async(std::launch::async, [&] { return permits.acquire(); });
  scaler.stop();
  EXPECT_FALSE(blocked.get());
  permits.release();
  EXPECT_EQ(permits.try_acquire(1), 0);
}

TEST(ResizableSemaphore, ALowerLimitHoldsBackAndAHigherOneWakes) {
  ResizableSemaphore permits(3);
  EXPECT_EQ(permits.try_acquire(5), 3);
  permits.set_limit(1);
  permits.release();
  permits.release();
  EXPECT_EQ(permits.try_acquire(1), 0);
  auto blocked = std::async(std::launch::async, [&] { return permits.acquire(); });
  permits.set_limit(2);
  EXPECT_TRUE(blocked.get());
}

TEST(PollTally, NeitherCountSpills) {
  PollTally tally({PollTally::kMost - 1, 4});
  for (int poll = 0; poll < 3; ++poll) tally.record(PollOutcome::task);
  tally.record(PollOutcome::empty);
  EXPECT_EQ(tally.take(), (PollCounts{PollTally::kMost, 5}));
  EXPECT_EQ(tally.take(), PollCounts{});
  EXPECT_EQ(usage_of({PollTally::kMost, PollTally::kMost}), 500);
}

TEST(PollTally, LosesNoPollThatEndsDuringAReading) {
  constexpr std::uint32_t kEach = 100000;
  PollTally tally;
  PollCounts total;
  const auto read = [&] {
    const PollCounts counts = tally.take();
    total = {total.tasks + counts.tasks, total.empties + counts.empties};
  };
  std::thread other([&] {
    for (std::uint32_t poll = 0; poll < kEach; ++poll) tally.record(PollOutcome::task);
  });
  for (std::uint32_t poll = 0; poll < kEach; ++poll) {
    tally.record(PollOutcome::empty);
    read();
  }
  other.join();
  read();
  EXPECT_EQ(total, (PollCounts{kEach, kEach}));
}

constexpr PollReport kFromBacklog{.has_task = true, .backlog = 1000, .elapsed = 0.005};

TEST(ReactivePolicy, HoldsWhatItCanSoonStart) {
  const auto room_for = [](double task_seconds, double latency) {
    ReactivePolicy policy({}, 4, 5);
    EXPECT_EQ(policy.room(), 5);
    policy.record_task(task_seconds);
    policy.record_poll({.has_task = true, .backlog = 1000, .parked = 3, .elapsed = 3 + latency});
    return policy.room();
  };
  EXPECT_EQ(room_for(0.1, 0.0001), 5);
  EXPECT_EQ(room_for(0.1, 0.005), 6);
  EXPECT_EQ(room_for(0.001, 0.005), 45);
  EXPECT_EQ(room_for(0, 0.005), 69);
}

TEST(ReactivePolicy, GrowsOnOneAnswerAndShrinksWhenPollsWait) {
  ReactivePolicy policy({}, 1, 1);
  policy.record_task(1e-6);
  policy.record_poll(kFromBacklog);
  EXPECT_EQ(policy.pollers(), 64);
  EXPECT_EQ(policy.room(1), 1) << "a task that runs long ends the hoarding before it is over";
  policy.record_poll({.has_task = true, .parked = 0.1, .elapsed = 0.105});
  EXPECT_EQ(policy.pollers(), 64);
  policy.record_poll({.has_task = true, .parked = 0.5, .elapsed = 0.505});
  EXPECT_EQ(policy.pollers(), 32);
  policy.record_poll({.has_task = true, .elapsed = 0.005});
  EXPECT_EQ(policy.pollers(), 33);
  for (int poll = 0; poll < 10; ++poll) policy.record_poll({.parked = 1, .elapsed = 1.005});
  EXPECT_EQ(policy.pollers(), 1);
}

TEST(Pollers, OnlyAPolicyInEarnestChangesTheCount) {
  const auto polls_after_backlog = [](const PollerOptions& options) {
    Pollers pollers(options, 1, 0, [](const ScalingRound& /*round*/) {});
    const int first = pollers.begin_polls(0, 0);
    pollers.record_task(1e-6);
    for (int poll = 0; poll < first; ++poll) pollers.end_poll(kFromBacklog);
    return pollers.begin_polls(0, 0);
  };
  EXPECT_EQ(polls_after_backlog({}), 64);
  EXPECT_EQ(polls_after_backlog({.dry_run = true}), 2);
  EXPECT_EQ(polls_after_backlog({.policy = Policy::fixed, .initial = 100}), 100);
}

TEST(Pollers, RefuseOptionsThatMakeNoSense) {
  for (const PollerOptions& options :
       std::vector<PollerOptions>{{.initial = 0}, {.least = 9, .most = 8}, {.target = 1.5}, {.cooldown = NAN}}) {
    EXPECT_THROW(check_options(options), InputError);
  }
}

}  // namespace
}  // namespace fanfold::tasks
