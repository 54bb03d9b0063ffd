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
  std::atomic<std::int64_t> messages = 0;
  shuffle_with(2, [&](Meddler& meddler, ShufflePlan& plan) {
    const auto most = static_cast<std::int64_t>((plan.memory / 8) + Exchange::kLeastMessageBytes);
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
        ++messages;
      };
    }
  });
  EXPECT_GE(messages, 6);
}

TEST(Exchange, AFailingRankEndsAllWithItsCause) {
  expect_failure("cannot create a spill file in `/no/such/folder`",
                 [](Meddler& /*meddler*/, ShufflePlan& plan) { plan.spill_folder = "/no/such/folder"; });
}

TEST(Exchange, AMissingMessageIsNoticed) {
  std::atomic<int> messages = 0;
  expect_failure("in 67 chunks, but", [&](Meddler& meddler, ShufflePlan& plan) {
    plan.memory = 1 << 30;
    meddler.lets_out = [&](net::Buffer& message) { return !is_chunk(message) || ++messages != 1; };
  });
}

TEST(Exchange, ATruncatedMessageIsRefused) {
  expect_failure("rank 1 sent a malformed message", [](Meddler& meddler, ShufflePlan& /*plan*/) {
    meddler.lets_out = [](net::Buffer& message) {
      if (is_chunk(message)) message.pop_back();
      return true;
    };
  });
}

TEST(Exchange, ARecordThatOverrunsItsChunkIsRefused) {
  const std::vector<std::string> keys(100, "key");
  const auto job = [&] {
    run_ranks(2, [&](net::Transport& transport) {
      Meddler meddler(transport);
      // The message ends with the size of a key, and its letters.
      meddler.lets_out = [](net::Buffer& message) {
        if (std::string_view(message.data(), message.size()).ends_with("key")) ++message[message.size() - 7];
        return true;
      };
      Shuffler shuffler(meddler, plan_for(table::kVariableWidth, 2));
      insert_all(shuffler, meddler, keys, 50);
    });
  };
  EXPECT_THAT(job, ThrowsMessage<JobError>(HasSubstr("sent a malformed message")));
}

TEST(Exchange, MessagesHaveOneSizeWhateverTheBatches) {
  std::vector<std::string> keys;
  while (keys.size() < 1'200'000) keys.push_back(std::to_string(10'000'000 + keys.size()));
  for (const std::size_t batch_rows : {1000, 600'000}) {
    std::atomic<int> messages = 0;
    std::atomic<std::uint64_t> rows = 0;
    run_ranks(2, [&](net::Transport& transport) {
      Meddler meddler(transport);
      meddler.on_arrival = [&](net::Buffer& message) {
        EXPECT_LE(message.size(), Exchange::kMostMessageBytes);
        messages += is_chunk(message) ? 1 : 0;
      };
      Shuffler shuffler(meddler, plan_for(8, 2));
      insert_all(shuffler, meddler, keys, batch_rows);
      rows += shuffler.store().volume(transport.rank()).rows;
    });
    EXPECT_EQ(messages, 6);  // for 4.6 MiB each way
    EXPECT_EQ(rows, keys.size());
  }
}

}  // namespace
}  // namespace fanfold::shuffle
