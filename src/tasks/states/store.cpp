#include "tasks/states/store.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "tasks/states/events.h"
#include "tasks/states/folder.h"
#include "tasks/states/folder_writer.h"
#include "tasks/states/holdings.h"
#include "tasks/states/peer_fetcher.h"
#include "tasks/states/peer_server.h"

namespace fanfold::tasks {
namespace {

using Clock = net::Deadline::clock;
using Kind = PeerLabel::Kind;

constexpr std::size_t kSpareStates = 4;
constexpr int kEventsPerRound = 32;
constexpr auto kLongestSleep = std::chrono::seconds(1);

}  // namespace

// The service thread talks to the peers. It leaves the disks to two more threads, one that reads and one that writes.
class StateStore::Service {
 public:
  Service(net::Transport& transport, Options options)
      : options_(std::move(options)),
        line_(transport),
        spilled_(options_.spill_folder),
        holdings_(options_.cache_bytes, spilled_, [this] { wake(); }),
        server_(line_, options_.patience),
        fetcher_(line_, *pool_, options_,
                 {[this](StateId id, net::Buffer state) {
                    ++peer_hits_;
                    holdings_.settle(id, pool_->share(std::move(state)), {});
                  },
                  [this](StateId id, std::string excuses) {
                    reader_.post([this, id, excuses = std::move(excuses)] { load(id, excuses); });
                  }}),
        writer_(options_),
        thread_([this] { serve(); }) {}

  ~Service() {
    is_stopping_ = true;
    wake();
    thread_.join();
  }

  Holdings& holdings() { return holdings_; }
  BufferPool& pool() { return *pool_; }

  void prefetch(const WantedState& wanted) {
    if (holdings_.want(wanted) || spilled_.has(wanted.id)) ++local_hits_;
  }
  Fetches take_fetches() { return {local_hits_.exchange(0), peer_hits_.exchange(0), folder_loads_.exchange(0)}; }

  void put(StateId id, net::Buffer bytes, std::function<void(std::exception_ptr)> when_safe, double log_weight) {
    if (holdings_.is_too_old(id)) {
      // Another runner finished this task long ago.
      when_safe({});
    } else if (options_.folder.empty()) {
      when_safe(keep_only_copy(id, pool_->share(std::move(bytes))));
    } else {
      State state = pool_->share(std::move(bytes));
      holdings_.add_pinned(id, state, log_weight);
      writer_.write(id, std::move(state), [this, id, when_safe = std::move(when_safe)](std::exception_ptr failure) {
        holdings_.mark_written(id, !failure);
        guard([&] { when_safe(std::move(failure)); });
      });
    }
  }

 private:
  // What goes wrong on a thread of the store's own is thrown at those that wait for a state.
  void guard(FunctionRef<void()> work) {
    try {
      work();
    } catch (const std::exception&) {
      holdings_.fail_all(std::current_exception());
    }
  }

  void wake() {
    guard([&] { line_.send(line_.rank(), {}); });
  }

  std::exception_ptr keep_only_copy(StateId id, const State& state) {
    try {
      if (spilled_.has(id) || holdings_.add_only_copy(id, state)) return {};
      spilled_.write(id, *state);
      holdings_.add_spilled(id);
      return {};
    } catch (const std::exception&) {
      return std::current_exception();
    }
  }

  void serve() {
    fanfold_trace_thread_role("service");
    guard([&] {
      for (net::Deadline next; !is_stopping_;) {
        std::optional<net::Event> event = line_.receive(std::min(next, Clock::now() + kLongestSleep));
        const trace::Scope region(state_events::kServiceLoop);
        // What has arrived is seen before a peer is called silent, in case it is this process that stood still.
        for (int count = 1; event; event = count++ < kEventsPerRound ? line_.receive({}) : std::nullopt) {
          handle(std::move(*event));
        }
        do_chores();
        const net::Deadline now = Clock::now();
        server_.expire(now);
        next = fetcher_.expire(now);
      }
    });
  }

  void handle(net::Event event) {
    const net::Rank peer = event.peer;
    const auto shun = [&](const std::string& excuse) {
      server_.forget(peer);
      fetcher_.shun(peer, excuse);
    };
    if (event.kind == net::Event::Kind::lost) {
      shun("is gone");
      return;
    }
    PeerLabel label;
    try {
      label = take_label(event);
    } catch (const JobError&) {
      shun("sent a malformed message");
      return;
    }
    if (label.kind == Kind::ask || label.kind == Kind::insist) {
      answer(peer, label);
    } else if (label.kind == Kind::received) {
      server_.on_received(peer, label);
    } else if (label.kind == Kind::cancel) {
      server_.on_cancel(peer, label);
    } else if (label.kind != Kind::wake) {
      fetcher_.on_answer(std::move(event), label);
    }
  }

  void answer(net::Rank peer, const PeerLabel& request) {
    state_events::kPeerRequest.point(peer);
    const trace::Scope region(state_events::kHandlePeer);
    // Of two runners that ask each other for one state, only one may keep the other waiting.
    Holdings::Offer offer = holdings_.offer(request.id, line_.rank() < peer || !fetcher_.is_asking(request.id));
    if (offer.is_promised) {
      server_.defer(peer, request);
    } else {
      server_.answer(peer, request, std::move(offer.state));
    }
  }

  void do_chores() {
    Holdings::Chores chores = holdings_.take_chores();
    for (WantedState& wanted : chores.to_fetch) {
      state_events::kPrefetchRequest.point();
      const trace::Scope region(state_events::kHandlePrefetch);
      const bool needs_peers = options_.folder.empty();
      if (needs_peers ? spilled_.has(wanted.id) : !options_.asks_peers) wanted.holders.clear();
      fetcher_.start(std::move(wanted));
    }
    for (const auto& [id, state] : chores.for_peers) server_.settle(id, state);
    if (!chores.has_spent) return;
    state_events::kDeleteRequest.point();
    const trace::Scope region(state_events::kHandleDelete);
    holdings_.delete_spent();
    if (chores.oldest_cycle && spilled_.has_before(*chores.oldest_cycle)) {
      reader_.post([this, cycle = *chores.oldest_cycle] { spilled_.drop_before(cycle); });
    }
  }

  void load(StateId id, const std::string& excuses) {
    State state;
    std::exception_ptr failure;
    try {
      state = pool_->share(options_.folder.empty() ? spilled_.read(id, *pool_) : load_from_folder(id));
    } catch (const std::exception& error) {
      failure =
          std::make_exception_ptr(JobError(excuses.empty() ? error.what() : text("{}; {}", error.what(), excuses)));
    }
    holdings_.settle(id, std::move(state), std::move(failure));
  }

  net::Buffer load_from_folder(StateId id) {
    trace::Scope region(state_events::kLoadFromFolder);
    net::Buffer state =
        read_state(options_.folder, options_.job, id, [&](std::size_t bytes) { return pool_->take(bytes); });
    region.close_with(static_cast<std::int64_t>(state.size()));
    state_events::kFolderLoad.point();
    ++folder_loads_;
    return state;
  }

  Options options_;
  std::shared_ptr<BufferPool> pool_ = std::make_shared<BufferPool>(kSpareStates);
  PeerLine line_;
  SpilledStates spilled_;
  Holdings holdings_;
  PeerServer server_;
  PeerFetcher fetcher_;
  std::atomic<std::int64_t> local_hits_ = 0;
  std::atomic<std::int64_t> peer_hits_ = 0;
  std::atomic<std::int64_t> folder_loads_ = 0;
  std::atomic<bool> is_stopping_ = false;
  // The threads are last, so that they end before what they use.
  DiskThread reader_;
  FolderWriter writer_;
  std::thread thread_;
};

StateStore::StateStore(net::Transport& transport, Options options)
    : service_(std::make_unique<Service>(transport, std::move(options))) {}

StateStore::~StateStore() = default;

void StateStore::prefetch(const WantedState& wanted) { service_->prefetch(wanted); }

void StateStore::release(StateId id) { service_->holdings().release(id); }

StateStore::State StateStore::get(StateId id) { return service_->holdings().wait_for(id); }

net::Buffer StateStore::allocate(std::size_t bytes) { return service_->pool().take(bytes); }

void StateStore::put(StateId id, net::Buffer state, std::function<void(std::exception_ptr)> when_safe,
                     double log_weight) {
  service_->put(id, std::move(state), std::move(when_safe), log_weight);
}

void StateStore::drop(std::span<const StateId> spent) { service_->holdings().drop(spent); }

void StateStore::drop_before(std::int64_t cycle) { service_->holdings().drop_before(cycle); }

StateStore::News StateStore::take_news() { return service_->holdings().take_news(); }

StateStore::Fetches StateStore::take_fetches() { return service_->take_fetches(); }

}  // namespace fanfold::tasks
