#include "jit/kernel_cache.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <latch>
#include <thread>

#include "base/function_ref.h"
#include "fanfold/error.h"
#include "jit/compiler.h"

namespace fanfold::jit {
namespace {

using fusion::Kernel;

constexpr int kThreads = 32;

// sum(x + x + ...), with `factor` terms
Kernel scaled_sum(int factor) {
  Kernel kernel{.nodes = {{.does = Kernel::Node::Does::read_row}},
                .outputs = {{.does = Kernel::Output::Does::reduce_all, .node = factor - 1}}};
  for (int last = 0; last < factor - 1; ++last) kernel.nodes.push_back({.inputs = {last, 0}, .cell = CellOp::add});
  return kernel;
}

double on_one_to_five(fusion::KernelFunction function) {
  const std::array cells{1.0, 2.0, 3.0, 4.0, 5.0};
  const double* operand = cells.data();
  double sum = 0;
  double* output = &sum;
  function(&operand, &output, nullptr, 0, cells.size(), 1, nullptr);
  return sum;
}

void race(FunctionRef<void(int)> work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int number = 0; number < kThreads; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      work(number);
    });
  }
}

// Holds a compilation back until every other thread has missed too, so that the race is not left to chance.
void wait_for_the_others(const KernelCache& cache) {
  while (cache.counts().waiting < kThreads - 1) std::this_thread::yield();
}

TEST(KernelCache, ThreadsThatMissTogetherCompileOnce) {
  std::atomic<int> compilations = 0;
  KernelCache cache([&](Blueprint kernel) {
    ++compilations;
    wait_for_the_others(cache);
    return KernelCache::Made{compile_kernel(kernel)};
  });

  race([&](int) { EXPECT_EQ(on_one_to_five(cache.get(scaled_sum(2))), 30); });

  EXPECT_EQ(compilations, 1);
  EXPECT_EQ(cache.counts().compiled, 1);
  EXPECT_EQ(cache.counts().reused, kThreads - 1);
}

TEST(KernelCache, DifferentKernelsDoNotWaitForOneAnother) {
  constexpr int kKernels = 8;
  // No compilation can end before all have begun.
  std::latch all_begun(kKernels);
  KernelCache cache([&](Blueprint kernel) {
    all_begun.arrive_and_wait();
    return KernelCache::Made{compile_kernel(kernel)};
  });

  race([&](int number) {
    const int factor = 1 + (number % kKernels);
    EXPECT_EQ(on_one_to_five(cache.get(scaled_sum(factor))), 15 * factor);
  });

  EXPECT_EQ(cache.counts().compiled, kKernels);
}

TEST(KernelCache, AFailureReachesEveryWaiterAndIsNotKept) {
  std::atomic<int> attempts = 0;
  KernelCache cache([&](Blueprint kernel) {
    if (++attempts > 1) return KernelCache::Made{compile_kernel(kernel)};
    wait_for_the_others(cache);
    throw JobError("out of registers");
  });

  std::atomic<int> told = 0;
  race([&](int) {
    try {
      cache.get(scaled_sum(3));
    } catch (const JobError& error) {
      told += std::string_view(error.what()).find("out of registers") != std::string_view::npos ? 1 : 0;
    }
  });

  EXPECT_EQ(told, kThreads);
  EXPECT_EQ(attempts, 1);
  EXPECT_EQ(on_one_to_five(cache.get(scaled_sum(3))), 45);
  EXPECT_EQ(attempts, 2);
}

}  // namespace
}  // namespace fanfold::jit
