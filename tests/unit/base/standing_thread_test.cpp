#include "base/standing_thread.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "base/parallel.h"

namespace fanfold {
namespace {

std::thread::id run_and_identify(int threads) {
  std::thread::id id;
  const auto job = [&] {
    id = std::this_thread::get_id();
    EXPECT_EQ(thread_count(), threads);
  };
  run_on_standing_thread(threads, job, [] { return true; });
  return id;
}

TEST(StandingThread, IsKeptForTheNextJob) { EXPECT_EQ(run_and_identify(1), run_and_identify(3)); }

TEST(StandingThread, ComesBackFromAJobThatWasLeft) {
  std::promise<void> gate;
  run_on_standing_thread(1, [opened = gate.get_future().share()] { opened.wait(); }, [] { return false; });
  EXPECT_TRUE(standing_threads_are_busy());
  run_and_identify(1);
  gate.set_value();
  while (standing_threads_are_busy()) std::this_thread::yield();
}

}  // namespace
}  // namespace fanfold
