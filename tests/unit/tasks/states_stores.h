#pragma once

#include <array>
#include <atomic>
#include <future>
#include <latch>
#include <optional>
#include <thread>

#include "base/parallel.h"
#include "net/in_process.h"
#include "states_support.h"
#include "tasks/states/peer_line.h"

namespace fanfold::tasks {

// Lets a test see, change or lose what a store sends to its peers.
class MeddlingTransport final : public net::Transport {
 public:
  [[nodiscard]] net::Rank rank() const override { return inner->rank(); }
  [[nodiscard]] int ranks() const override { return inner->ranks(); }
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    return inner->receive(channel, deadline);
  }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    ++sent;
    if (to != rank() && meddle) {
      net::Event event{.message = std::move(message)};
      PeerLabel label = take_label(event);
      if (!meddle(label, event.message)) return;
      PeerLine(*inner).send(to, label, {event.message.data(), event.message.size()});
    } else {
      inner->send(to, channel, std::move(message));
    }
  }

  net::MailboxTransport* inner = nullptr;
  // Set it before the store is made. False loses the message.
  std::function<bool(PeerLabel&, net::Buffer& piece)> meddle;
  std::atomic<int> sent = 0;
};

// Three ranks of the in-process transport, which last as long as the test.
class StoresTest : public StateFolderTest {
 public:
  static constexpr int kRanks = 3;
  static constexpr std::size_t kLong = (5 * kPieceBytes) + 1000;

  StoresTest() { joined_.wait(); }
  ~StoresTest() override {
    stores = {};
    ended_.count_down();
  }

  StateStore& start(net::Rank rank) {
    return *(stores[rank] = std::make_unique<StateStore>(transports[rank], options));
  }

  static void put(StateStore& store, StateId id, std::size_t bytes, double log_weight = 0) {
    const auto safe = std::make_shared<std::promise<std::exception_ptr>>();
    store.put(
        id, bytes_for(id, bytes), [safe](std::exception_ptr error) { safe->set_value(std::move(error)); }, log_weight);
    if (const std::exception_ptr error = safe->get_future().get()) std::rethrow_exception(error);
  }

  // Checks the bytes, and says where they came from.
  static std::string fetch(StateStore& store, const WantedState& wanted, std::size_t bytes) {
    store.prefetch(wanted);
    const bool is_right = *store.get(wanted.id) == bytes_for(wanted.id, bytes);
    store.release(wanted.id);
    const auto [local, peer, folder] = store.take_fetches();
    if (!is_right || local + peer + folder != 1) return "wrong";
    if (local > 0) return "local";
    return peer > 0 ? "peer" : "folder";
  }

  // No peer counts as silent unless a test wants that.
  StateStore::Options options{.folder = folder, .cache_bytes = 100 * kMiB, .patience = std::chrono::minutes(10)};
  std::array<MeddlingTransport, kRanks> transports;
  std::array<std::unique_ptr<StateStore>, kRanks> stores;

 private:
  std::latch joined_{kRanks};
  std::latch ended_{1};
  std::jthread gang_{[this] {
    run_with_threads(kRanks, [&] {
      net::run_in_process(kRanks, [&](net::MailboxTransport& transport) {
        transports[transport.rank()].inner = &transport;
        joined_.count_down();
        ended_.wait();
      });
    });
  }};
};

}  // namespace fanfold::tasks
