#include "jit/kernel_sharing.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>

#include "base/error.h"
#include "base/parallel.h"
#include "net/collectives.h"
#include "net/in_process.h"

namespace fanfold::jit {
namespace {

constexpr int kRanks = 4;
constexpr std::chrono::hours kForever(1);

void on_ranks(FunctionRef<void(KernelSharing&, net::Rank)> job, std::chrono::milliseconds patience = kForever) {
  run_with_threads(kRanks, [&] {
    net::run_in_process(kRanks, [&](net::Transport& transport) {
      KernelSharing sharing(transport, patience);
      job(sharing, transport.rank());
      net::Collectives(transport).barrier();
    });
  });
}

TEST(KernelSharing, EachNameIsCompiledOnce) {
  std::atomic<int> compiled = 0;
  on_ranks([&](KernelSharing& sharing, net::Rank rank) {
    for (int turn = 0; turn < 20; ++turn) {
      const std::string name = std::to_string((turn + (rank / 2)) % 20);
      const auto compile = [&] {
        ++compiled;
        return "code of " + name;
      };
      EXPECT_EQ(sharing.object_for(name, compile), "code of " + name);
    }
  });
  EXPECT_EQ(compiled, 20);
}

TEST(KernelSharing, AnotherRankTakesOverFromOneThatFails) {
  std::atomic<int> attempts = 0;
  std::atomic<int> served = 0;
  on_ranks([&](KernelSharing& sharing, net::Rank /*rank*/) {
    const auto compile = [&] {
      if (++attempts == 1) fail<JobError>("no");
      return std::string("code");
    };
    try {
      served += sharing.object_for("k", compile) == "code" ? 1 : 0;
    } catch (const JobError& error) {
      EXPECT_STREQ(error.what(), "no");
    }
  });
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(served, kRanks - 1);
}

TEST(KernelSharing, RanksDoNotWaitForEverForOneThatIsStuck) {
  std::latch all_compiling(kRanks);
  const auto job = [&](KernelSharing& sharing, net::Rank /*rank*/) {
    const auto compile = [&] {
      all_compiling.arrive_and_wait();
      return std::string("code");
    };
    EXPECT_EQ(sharing.object_for("k", compile), "code");
  };
  on_ranks(job, std::chrono::milliseconds(10));
}

}  // namespace
}  // namespace fanfold::jit
