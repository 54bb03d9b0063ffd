// What every transport must do. tests/ranks/test_launch_mpi.py runs this under mpirun too.
#include <array>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/script_error.h"
#include "gangs.h"
#include "net/channels.h"
#include "net/collectives.h"
#include "net/gang/hosts.h"

namespace fanfold::net {
namespace {

using namespace std::chrono_literals;
using Flag = const std::atomic<bool>&;

class EveryTransport : public testing::TestWithParam<GangShape> {
 protected:
  static void run_one_job(FunctionRef<void(Collectives&)> job) {
    in_gang(GetParam(), [&](RunJob run) {
      run([&](Transport& transport, Flag /*failed*/) {
        Collectives all(transport);
        job(all);
      });
    });
  }
  static Rank last_rank() { return GetParam().ranks - 1; }
};

Event next_event(Transport& transport, Channel channel) {
  return transport.receive(channel, Deadline::clock::now() + 100s).value();
}

Buffer message_of(Rank from, std::size_t number) {
  // Small ones follow those that take longer.
  constexpr std::array<std::size_t, 7> kLengths{3'000'001, 0, 1, 70'000, 100, 300'000, 9000};
  Buffer message(kLengths.at(number % kLengths.size()), static_cast<char>(number));
  for (std::size_t at = 0; at < message.size(); at += 1021) message[at] = static_cast<char>(at + from);
  return message;
}

template <class Kind>
std::string error_of(RunJob run, Supervisor::Work work) {
  try {
    run(work);
  } catch (const Kind& error) {
    return error.what();
  }
  return "no error";
}

TEST_P(EveryTransport, KeepsEachSendersOrderOnEachChannel) {
  constexpr std::size_t kEach = 9;
  run_one_job([](Collectives& all) {
    const auto converse = [&](Channel channel) {
      for (std::size_t number = 0; number < kEach; ++number) {
        for (Rank to = 0; to < all.ranks(); ++to) {
          all.transport().send(to, channel, message_of(all.rank(), number + channel));
        }
      }
      std::vector<std::size_t> received(all.ranks());
      for (std::size_t left = kEach * all.ranks(); left > 0; --left) {
        const Event event = next_event(all.transport(), channel);
        EXPECT_TRUE(event.message == message_of(event.peer, received.at(event.peer)++ + channel));
      }
    };
    const std::jthread other(converse, channels::kResults);
    converse(channels::kRows);
  });
}

TEST_P(EveryTransport, CarriesCollectivesLargeAndSmall) {
  run_one_job([](Collectives& all) {
    const std::string large((2 * Collectives::kPieceBytes) + 1, 'x');
    EXPECT_TRUE(view_of(all.broadcast(last_rank(), large)) == large);
    for (int round = 0; round < 30; ++round) {
      const std::vector<Buffer> gathered = all.all_gather(std::to_string(round * all.rank()));
      for (Rank from = 0; from < all.ranks(); ++from) EXPECT_EQ(view_of(gathered[from]), std::to_string(round * from));
    }
  });
}

TEST_P(EveryTransport, LeavesNothingOfOneJobForTheNext) {
  in_gang(GetParam(), [](RunJob run) {
    for (int job = 0; job < 70; ++job) {
      run([](Transport& transport, Flag /*failed*/) {
        EXPECT_FALSE(transport.receive(channels::kRows, Deadline::clock::now()));
        Collectives(transport).barrier();
        transport.send(0, channels::kRows, Buffer(1, 'x'));
      });
    }
  });
}

TEST_P(EveryTransport, ThrowsTheFirstCauseOnEveryRankAndThenGoesOn) {
  in_gang(GetParam(), [](RunJob run) {
    const auto last_fails = [](Transport& transport, Flag failed) {
      if (transport.rank() == last_rank()) throw JobError("the disk is full");
      const Event event = next_event(transport, channels::kRows);
      EXPECT_TRUE(event.kind == Event::Kind::lost && event.peer == last_rank() && failed);
      throw InputError("a consequence");
    };
    EXPECT_EQ(error_of<JobError>(run, last_fails), text("the disk is full\n  on rank {}", last_rank()));
    run([](Transport& transport, Flag failed) {
      Collectives(transport).barrier();
      EXPECT_FALSE(failed);
    });
  });
}

TEST_P(EveryTransport, NamesNoRankForAMistakeThatAllFind) {
  in_gang(GetParam(), [](RunJob run) {
    const auto all_fail = [](Transport& /*transport*/, Flag /*failed*/) {
      throw ScriptError("f:1:1: no\n1 | x", "no");
    };
    EXPECT_EQ(error_of<ScriptError>(run, all_fail), "f:1:1: no\n1 | x");
  });
}

TEST_P(EveryTransport, FailsRanksThatHadFinished) {
  in_gang(GetParam(), [](RunJob run) {
    const auto last_fails = [](Transport& transport, Flag /*failed*/) {
      if (transport.rank() == last_rank()) throw InputError("a bad row");
    };
    EXPECT_EQ(error_of<InputError>(run, last_fails),
              last_rank() == 0 ? "a bad row" : text("a bad row\n  on rank {}", last_rank()));
  });
}

TEST_P(EveryTransport, FindsTheNeighboursAndTheirClocks) {
  run_one_job([](Collectives& all) {
    // Odd ranks are on a host whose clock is ahead.
    const Site even{"a", "", "", [] { return std::int64_t{1000}; }};
    const Site odd{"b", std::to_string(all.rank()), "", [] { return std::int64_t{5000}; }};
    const bool is_odd = all.rank() % 2 == 1;
    const Neighbours found = meet_neighbours(all, is_odd ? odd : even);
    EXPECT_EQ(found.on_host, (all.ranks() + (is_odd ? 0 : 1)) / 2);
    EXPECT_EQ(found.on_same_cpus, is_odd ? 1 : found.on_host);
    EXPECT_EQ(found.place_on_cpus, is_odd ? 0 : all.rank() / 2);
    EXPECT_EQ(found.clock_offset, is_odd ? -4000 : 0);
  });
}

// Run it with --gtest_also_run_disabled_tests.
TEST_P(EveryTransport, DISABLED_ShowsItsSpeed) {
  run_one_job([](Collectives& all) {
    for (const auto [bytes, rounds] : {std::array{8, 5000}, std::array{2 << 20, 200}}) {
      const std::string own(bytes, 'x');
      const std::vector<std::string_view> outgoing(all.ranks(), own);
      all.barrier();
      const Deadline began = Deadline::clock::now();
      for (int round = 0; round < rounds; ++round) all.exchange(outgoing, [](const Collectives::Piece& /*piece*/) {});
      const double each = (Deadline::clock::now() - began) / 1.0us / rounds;
      if (all.rank() == 0) std::puts(text("{} bytes to each rank: {:.1f} us", bytes, each).c_str());
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Ranks, EveryTransport, testing::ValuesIn(gang_shapes()),
                         [](const auto& shape) { return text("{}_{}", shape.param.transport, shape.param.ranks); });

}  // namespace
}  // namespace fanfold::net
