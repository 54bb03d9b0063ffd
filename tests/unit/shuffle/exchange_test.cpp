#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <thread>

#include "fanfold/error.h"
#include "support.h"

namespace fanfold::shuffle {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t kLargestControlMessage = 64;

// A rank's transport with hooks on both sides.
struct Meddler : net::Transport {
  explicit Meddler(net::Transport& transport) : inner(transport) {}

  [[nodiscard]] net::Rank rank() const override { return inner.rank(); }
  [[nodiscard]] int ranks() const override { return inner.ranks(); }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    if (to == rank() || lets_out(message)) inner.send(to, channel, std::move(message));
  }
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    std::optional<net::Event> event = inner.receive(channel, deadline);
    if (event) on_arrival(event->message);
    return event;
  }

  net::Transport& inner;
  std::function<bool(net::Buffer&)> lets_out = [](net::Buffer&) { return true; };
  std::function<void(net::Buffer&)> on_arrival = [](net::Buffer&) {};
};

bool is_chunk(const net::Buffer& message) { return message.size() > kLargestControlMessage; }

void shuffle_with(int ranks, const std::function<void(Meddler&, ShufflePlan&)>& meddle) {
  std::vector<std::string> keys;
  while (keys.size() < 20'000) keys.push_back(std::to_string(10'000'000 + keys.size()));
  run_ranks(ranks, [&](net::Transport& transport) {
    Meddler meddler(transport);
    ShufflePlan plan = plan_for(8, 6, 80'000);
    meddle(meddler, plan);
    Shuffler shuffler(meddler, plan);
    insert_all(shuffler, meddler, keys, 100);
  });
}

void expect_failure(const std::string& cause, const std::function<void(Meddler&, ShufflePlan&)>& meddle_with_rank_1) {
  const auto job = [&] {
    shuffle_with(3, [&](Meddler& meddler, ShufflePlan& plan) {
      if (meddler.rank() == 1) meddle_with_rank_1(meddler, plan);
    });
  };
  EXPECT_THAT(job, ThrowsMessage<JobError>(HasSubstr(cause)));
}

TEST(Exchange, ASlowReceiverBoundsWhatIsUnderWay) {
  std::atomic<std::int64_t> under_way = 0;
  std::atomic<std::int64_t> chunks = 0;
  shuffle_with(2, [&](Meddler& meddler, ShufflePlan& plan) {
    const auto most = static_cast<std::int64_t>((plan.memory / 8) + 2000);
    if (meddler.rank() == 0) {
      meddler.lets_out = [&, most](net::Buffer& message) {
        if (is_chunk(message)) {
          EXPECT_LE(under_way += std::ssize(message), most);
        }
        return true;
      };
    } else {
      meddler.on_arrival = [&](net::Buffer& message) {
        if (!is_chunk(message)) return;
        std::this_thread::sleep_for(1ms);
        under_way -= std::ssize(message);
        ++chunks;
      };
    }
  });
  EXPECT_EQ(chunks, 100);
}

TEST(Exchange, RanksThatDisagreeMoveNothing) {
  expect_failure("differ in their inputs or options", [](Meddler& meddler, ShufflePlan& plan) {
    plan.exchange.fingerprint = 1;
    meddler.on_arrival = [](net::Buffer& message) { EXPECT_FALSE(is_chunk(message)); };
  });
}

TEST(Exchange, AFailingRankEndsAllWithItsCause) {
  expect_failure("cannot create a spill file in `/no/such/folder`",
                 [](Meddler& /*meddler*/, ShufflePlan& plan) { plan.spill_folder = "/no/such/folder"; });
}

TEST(Exchange, AMissingChunkIsNoticed) {
  std::atomic<int> chunks = 0;
  expect_failure("rank 1 sent 67 chunks, but 66 arrived", [&](Meddler& meddler, ShufflePlan& /*plan*/) {
    meddler.lets_out = [&](net::Buffer& message) { return !is_chunk(message) || ++chunks != 5; };
  });
}

TEST(Exchange, ATruncatedChunkIsRefused) {
  expect_failure("rank 1 sent a malformed message", [](Meddler& meddler, ShufflePlan& /*plan*/) {
    meddler.lets_out = [](net::Buffer& message) {
      if (is_chunk(message)) message.pop_back();
      return true;
    };
  });
}

TEST(Exchange, AStuckRankIsGivenUpOn) {
  const auto job = [] {
    shuffle_with(2, [](Meddler& meddler, ShufflePlan& plan) {
      if (meddler.rank() == 0) plan.exchange.patience = 100ms;
      if (meddler.rank() == 1) meddler.lets_out = [](net::Buffer&) { return false; };
    });
  };
  EXPECT_THAT(job, ThrowsMessage<JobError>(HasSubstr("rank 1 has not answered for 0.1 s")));
}

}  // namespace
}  // namespace fanfold::shuffle
