#include "net/ucx/ucx_transport.h"

#include <condition_variable>

#include "net/build_identity.h"
#include "net/rendezvous/membership.h"
#include "net/ucx/ucx_link.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using namespace std::chrono_literals;

// UCX carries the messages, and the rendezvous says who there is to send them to.
class UcxTransport final : public DrivenTransport, private Membership::Listener {
 public:
  UcxTransport(const GangOptions& options, const std::string& build, Descriptor listener,
               const std::atomic<bool>* takes_newcomers = nullptr)
      : link_(options.network, options.elastic), is_elastic_(options.elastic), rank_timeout_(options.rank_timeout) {
    membership_ = options.rank == 0
                      ? open_registry(options, link_.address(), std::move(listener), *this, takes_newcomers)
                      : apply_to_registry(options, build, link_.address(), *this);
    const Membership::Place place = membership_->assemble();
    link_.identify(place.rank, membership_->token());
    start_driving(link_, place.rank, place.ranks);
    is_driven_ = true;
    follower_ = std::thread([this] { follow(); });
  }

  ~UcxTransport() override {
    stop_following();
    stop_driving();
  }

  void leave(const Parting& parting) override {
    if (is_elastic_ && rank() != 0) finish_sending(Clock::now() + 1s);
    stop_following();
    const bool is_patient = !is_elastic_ && (parting.is_orderly || rank() != 0);
    // A slow rank that saw rank 0 go before it had read the verdict would take the job to have failed.
    const double patience = rank() == 0 ? rank_timeout_ : 2;
    membership_->leave(parting.cause, deadline_after(is_patient ? patience : 0.3));
  }

  bool reaches_devices(bool of_cuda) override { return link_.reaches_devices(of_cuda); }
  void receive_into(const std::shared_ptr<DeviceMemory>& memory) override {
    with_link([&] { link_.receive_into(memory); });
  }
  void send_from_device(Rank to, Channel channel, Buffer start, const DeviceBytes& rest) override {
    with_link([&] { link_.send(to, channel, std::move(start), rest); });
  }

  // UCX may notice that rank 0 has gone before its last word has been read.
  bool has_job_ended() override {
    std::unique_lock lock(mutex_);
    root_gone_.wait_for(lock, 2s, [&] { return has_ended_.has_value(); });
    return has_ended_.value_or(false);
  }

 private:
  void follow() {
    while (!leaving_) {
      membership_->follow(Clock::now() + (is_elastic_ ? 1s : 1h), doorbell_.number());
      std::vector<std::pair<Rank, std::string>> losses;
      with_link([&] { losses = link_.take_losses(); });
      for (const auto& [rank, cause] : losses) membership_->expel(rank, cause);
    }
  }

  void finish_sending(Deadline deadline) {
    for (bool is_sending = true; is_sending && Clock::now() < deadline;) {
      with_link([&] { is_sending = link_.has_messages_under_way(); });
      if (is_sending) std::this_thread::sleep_for(1ms);
    }
  }

  void stop_following() {
    leaving_ = true;
    doorbell_.ring();
    if (follower_.joinable()) follower_.join();
  }

  void change_link(FunctionRef<void()> change) { is_driven_ ? with_link(change) : change(); }
  void joined(Rank rank, std::string_view address) override {
    change_link([&] { link_.add_peer(rank, address); });
  }
  void lost(Rank rank, const std::string& cause) override {
    if (rank == 0) note_root_gone(false);
    // Its last messages may be waiting to be read.
    constexpr int kMostLastLooks = 64;
    for (int look = 0; is_elastic_ && is_driven_ && look < kMostLastLooks; ++look) with_link([&] { link_.progress(); });
    change_link([&] { link_.drop_peer(rank, cause); });
  }
  void ended() override {
    note_root_gone(true);
    lost(0, "the job has ended");
  }
  void note_root_gone(bool has_ended) {
    const std::scoped_lock lock(mutex_);
    has_ended_ = has_ended_.value_or(has_ended);
    root_gone_.notify_all();
  }

  UcxLink link_;
  bool is_elastic_;
  double rank_timeout_;
  std::mutex mutex_;  // guards the next two
  std::condition_variable root_gone_;
  std::optional<bool> has_ended_;
  std::unique_ptr<Membership> membership_;
  bool is_driven_ = false;
  Doorbell doorbell_;
  std::atomic<bool> leaving_ = false;
  std::thread follower_;
};

}  // namespace

std::unique_ptr<DrivenTransport> connect_over_ucx(const GangOptions& options, Descriptor listener,
                                                  const std::atomic<bool>* takes_newcomers) {
  return std::make_unique<UcxTransport>(options, build_identity(), std::move(listener), takes_newcomers);
}

void load_ucx() { ucx(); }

std::unique_ptr<DrivenTransport> join_over_ucx(GangOptions options, const std::string& build) {
  options.rank = kNewcomer;
  options.elastic = true;
  return std::make_unique<UcxTransport>(options, build, Descriptor());
}

}  // namespace fanfold::net
