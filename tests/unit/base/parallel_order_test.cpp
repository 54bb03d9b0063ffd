#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "base/parallel.h"
#include "fanfold/error.h"

namespace fanfold {
namespace {

// False if it takes so long that no other thread can be coming.
bool wait_until(FunctionRef<bool()> condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  return condition();
}

TEST(ParallelInOrder, RethrowsTheLowestIndexEvenIfItFailsLast) {
  std::atomic<bool> later_failed = false;
  const auto body = [&](std::int64_t index) {
    if (index == 3) wait_until([&] { return later_failed.load(); });
    if (index == 7) later_failed = true;
    if (index == 3 || index == 7) throw JobError(std::to_string(index));
  };
  std::string thrown;
  try {
    run_with_threads(2, [&] { parallel_for_in_order(100, body); });
  } catch (const JobError& error) {
    thrown = error.what();
  }
  EXPECT_EQ(thrown, "3");
}

TEST(ParallelNesting, TheThreadThatStartedALoopHelpsWithLoopsNestedInIt) {
  std::atomic<int> outer_started = 0;
  std::atomic<int> inner_started = 0;
  const auto meet = [](std::atomic<int>& started) {
    ++started;
    EXPECT_TRUE(wait_until([&] { return started == 2; }));
  };
  run_with_threads(2, [&] {
    const int starter = thread_index();
    parallel_for(2, [&](std::int64_t /*outer*/) {
      meet(outer_started);
      if (thread_index() != starter) parallel_for(2, [&](std::int64_t /*inner*/) { meet(inner_started); });
    });
  });
  EXPECT_EQ(inner_started, 2);
}

}  // namespace
}  // namespace fanfold
