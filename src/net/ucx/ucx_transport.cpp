#include "net/ucx/ucx_transport.h"

#include "net/rendezvous/membership.h"
#include "net/ucx/ucx_link.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using namespace std::chrono_literals;

// UCX carries the messages, and the rendezvous says who there is to send them to.
class UcxTransport final : public DrivenTransport, private Membership::Listener {
 public:
  UcxTransport(const GangOptions& options, Descriptor listener) : link_(options.network) {
    membership_ = options.rank == 0 ? open_registry(options, link_.address(), std::move(listener), *this)
                                    : apply_to_registry(options, link_.address(), *this);
    membership_->assemble();
    link_.identify(options.rank, membership_->token());
    start_driving(link_, options.rank, options.ranks);
    is_driven_ = true;
    follower_ = std::thread([this] {
      while (!leaving_) membership_->follow(Clock::now() + 1h, doorbell_.number());
    });
  }

  ~UcxTransport() override {
    stop_following();
    stop_driving();
  }

  void leave(const Parting& parting) override {
    stop_following();
    membership_->leave(parting.cause, Clock::now() + (parting.is_orderly || rank() != 0 ? 2000ms : 300ms));
  }

 private:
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
    change_link([&] { link_.drop_peer(rank, cause); });
  }

  UcxLink link_;
  std::unique_ptr<Membership> membership_;
  bool is_driven_ = false;
  Doorbell doorbell_;
  std::atomic<bool> leaving_ = false;
  std::thread follower_;
};

}  // namespace

std::unique_ptr<DrivenTransport> connect_over_ucx(const GangOptions& options, Descriptor listener) {
  return std::make_unique<UcxTransport>(options, std::move(listener));
}

}  // namespace fanfold::net
