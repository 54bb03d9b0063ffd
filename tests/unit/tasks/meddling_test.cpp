#include <gtest/gtest.h>

#include <random>

#include "queue_fixtures.h"

namespace fanfold::tasks::testing {
namespace {

constexpr int kRunners = 3;

// Runners are killed, frozen, delayed and asked to leave, and each that goes is replaced. The leases are so short that
// tasks run twice. The seed fixes the meddling; what must hold does so for any order of the threads.
class Meddler {
 public:
  explicit Meddler(unsigned seed) : random_(seed) {
    network_.meddle = [this](net::Rank /*from*/) { dawdle(30); };
    for (int runner = 0; runner < kRunners; ++runner) add_runner();
  }

  net::Transport& root() { return network_.transport(0); }

  // Only the first runner is ever in trouble, so the others see the work through.
  void meddle() {
    const net::Rank victim = static_cast<net::Rank>(runners_.size()) - kRunners + 1;
    switch (below(4)) {
      case 0: network_.freeze(victim); return;
      case 1: network_.thaw(victim); return;
      case 2: network_.kill(victim); break;
      default: network_.thaw(victim); runners_[victim - 1].leave();
    }
    add_runner();
  }

  int below(int limit) {
    const std::scoped_lock lock(mutex_);
    return static_cast<int>(random_() % limit);
  }

 private:
  void dawdle(int one_in) {
    if (below(one_in) == 0) std::this_thread::sleep_for(std::chrono::microseconds(below(4000)));
  }
  void add_runner() {
    const Work work = [this](const Task& task, const Reply& reply) {
      dawdle(20);
      echo(task, reply);
    };
    const PollerOptions pollers{
        .policy = static_cast<PollerOptions::Policy>(below(3)), .initial = 1 + below(8), .cooldown = 0.002};
    runners_.emplace_back(network_, static_cast<net::Rank>(runners_.size()) + 1, board_, work,
                          RunnerSetup{1 + below(3), below(3), pollers});
  }

  std::mutex mutex_;
  std::mt19937 random_;
  Network network_;
  Board board_;
  std::deque<Runner> runners_;
};

class MeddledSource : public CheckedSource {
 public:
  MeddledSource(TaskId first, TaskId count, Meddler& meddler) : CheckedSource(first, count), meddler_(meddler) {}

  void finish(TaskId task, net::Rank runner, std::string_view result) override {
    CheckedSource::finish(task, runner, result);
    if (meddler_.below(25) == 0) meddler_.meddle();
  }

 private:
  Meddler& meddler_;
};

TEST(MeddledQueue, CountsEachResultExactlyOnce) {
  constexpr TaskId kMostTasks = 150;
  for (unsigned seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Meddler meddler(seed);
    Server server(meddler.root(), {.task_timeout = 0.002, .task_tries = 1000},
                  {.poll_timeout = 0.005, .silence = 0.003, .patience = 1e6});
    for (TaskId cycle = 0; cycle < 5; ++cycle) {
      const TaskId count = 1 + meddler.below(kMostTasks);
      MeddledSource source(cycle * kMostTasks, count, meddler);
      server.serve(source);
      ASSERT_EQ(source.results.size(), count);
      for (const auto& [task, result] : source.results) EXPECT_EQ(result, source.describe(task));
    }
  }
}

}  // namespace
}  // namespace fanfold::tasks::testing
