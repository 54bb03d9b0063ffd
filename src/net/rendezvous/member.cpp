#include <algorithm>
#include <array>
#include <thread>

#include "base/control_scope.h"
#include "net/rendezvous/membership.h"
#include "net/rendezvous/refusal.h"
#include "net/wire.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;
using namespace std::chrono_literals;

constexpr std::size_t kLongestCause = 4096;

class Member final : public Membership {
 public:
  Member(GangOptions options, std::string build, std::string address, Listener& news, Descriptor connected)
      : options_(std::move(options)), build_(std::move(build)), address_(std::move(address)), news_(news) {
    if (connected) connection_.emplace(std::move(connected));
  }

  Place assemble() override {
    const Deadline deadline = deadline_after(options_.setup_timeout);
    while (!is_assembled_) {
      if (Clock::now() >= deadline) give_up();
      throw_if_cancelled();
      if (options_.while_waiting) options_.while_waiting();
      const Deadline soon = std::min(deadline, Clock::now() + kSetupTick);
      if (connection_) {
        listen(soon, -1);
      } else {
        call_root(deadline);
      }
      if (is_assembled_ || !connection_ || connection_->ending().empty()) continue;
      if (is_admitted() || is_newcomer()) fail<JobError>("rank 0 was lost: {}", connection_->ending());
      // Rank 0 hangs up on those who have not yet proved themselves when too many come at once.
      connection_.reset();
      trouble_ = "it hung up, or is no fanfold job";
      std::this_thread::sleep_until(soon);
    }
    return {options_.rank, options_.ranks};
  }

  [[nodiscard]] Token token() const override { return keyed_token(options_.secret, kJobToken, {job_nonce_}); }

  void follow(Deadline deadline, int doorbell) override {
    try {
      if (!connection_->ending().empty()) news_.lost(0, connection_->ending());
      listen(deadline, doorbell);
    } catch (const Error& error) {
      news_.lost(0, error.what());
    }
  }

  void leave(const std::string& cause, Deadline deadline) override {
    connection_->send(WireWriter().put(Step::leaving).put_text(cause.substr(0, kLongestCause)).bytes());
    while (!options_.elastic && connection_->ending().empty() && Clock::now() < deadline) follow(deadline, -1);
  }

 private:
  [[nodiscard]] bool is_admitted() const { return present_.contains(0); }
  [[nodiscard]] bool is_newcomer() const { return options_.rank == kNewcomer; }

  void call_root(Deadline deadline) {
    Descriptor socket = connect_to(options_.root, options_.network, std::min(deadline, Clock::now() + 2s), trouble_);
    if (!socket) {
      if (is_newcomer()) throw JobError(trouble_);  // its job was listening before the address could be known
      std::this_thread::sleep_until(std::min(deadline, Clock::now() + pause_));
      pause_ = std::min(2 * pause_, kSetupTick);
      return;
    }
    connection_.emplace(std::move(socket));
    expected_ = Step::challenge;
    trouble_ = "it does not answer";
  }

  [[noreturn]] void give_up() {
    if (is_newcomer()) throw JobError(trouble_);
    if (!is_admitted()) {
      fail<JobError>("rank {} could not join rank 0 at {} within {} s (--setup-timeout): {}", options_.rank,
                     options_.root, options_.setup_timeout, trouble_);
    }
    const std::string absence = describe_absence(options_, present_);
    connection_->send(WireWriter().put(Step::leaving).put_text(absence).bytes());
    throw JobError(absence);
  }

  void listen(Deadline deadline, int doorbell) {
    std::array<pollfd, 2> watched{{{doorbell, POLLIN, 0}, connection_->interest()}};
    poll_until(watched, deadline);
    while (const std::optional<std::string> message = connection_->receive()) {
      WireReader reader(*message, 0);
      const auto step = reader.get<Step>();
      if (step == Step::refused && expected_ != Step::challenge) {
        fail<Refusal>("the job at {} refused {}: {}", options_.root,
                      is_newcomer() ? "this runner" : text("rank {}", options_.rank), reader.get_text());
      }
      if (expected_ == Step::joined) {
        take_news(step, reader);
      } else if (step != expected_) {
        fail<InputError>("what listens at {} is no fanfold job of this version", options_.root);
      } else if (step == Step::challenge) {
        respond(reader.get<Token>());
      } else {
        apply(reader);
      }
    }
  }

  void respond(const Token& challenge) {
    const Token nonce = random_token();
    const Token proof = keyed_token(options_.secret, kRankProof, {challenge, nonce});
    connection_->send(WireWriter().put(Step::response).put(nonce).put(proof).bytes());
    proof_expected_ = keyed_token(options_.secret, kRegistryProof, {challenge, nonce});
    expected_ = Step::welcome;
  }

  void apply(WireReader& welcome) {
    if (!are_equal(view_of(welcome.get<Token>()), view_of(proof_expected_))) {
      fail<InputError>("what listens at {} does not have this job's secret", options_.root);
    }
    job_nonce_ = welcome.get<Token>();
    WireWriter application;
    application.put(Step::application).put_text(build_).put(options_.rank).put(options_.ranks);
    connection_->send(application.put_text(address_).bytes());
    expected_ = Step::joined;
  }

  void take_news(Step step, WireReader& reader) {
    if (step == Step::leaving) throw JobError(std::string(reader.get_text()));
    if (step == Step::assembled) {
      const auto place = reader.get<Place>();
      reader.require(place.rank > 0 && place.ranks > 0 && (is_newcomer() || place.rank == options_.rank));
      options_.rank = place.rank;
      options_.ranks = place.ranks;
      is_assembled_ = true;
      return;
    }
    if (step == Step::ended) return news_.ended();
    const auto rank = reader.get<Rank>();
    const std::string_view detail = reader.get_text();
    reader.require(rank >= 0 && !detail.empty() && (step == Step::joined || step == Step::lost));
    if (step == Step::joined) {
      present_.insert(rank);
      news_.joined(rank, detail);
    } else if (rank == options_.rank) {
      news_.lost(0, text("it has given this rank up: {}", detail));
    } else {
      news_.lost(rank, std::string(detail));
    }
  }

  GangOptions options_;
  std::string build_;
  std::string address_;
  Listener& news_;
  std::optional<Connection> connection_;
  std::chrono::milliseconds pause_ = 2ms;
  std::string trouble_;
  Step expected_ = Step::challenge;  // `joined` stands for all news
  Token proof_expected_{};
  Token job_nonce_{};
  std::set<Rank> present_{options_.rank};
  bool is_assembled_ = false;
};

}  // namespace

std::unique_ptr<Membership> apply_to_registry(const GangOptions& options, std::string build, std::string address,
                                              Membership::Listener& news, Descriptor connected) {
  return std::make_unique<Member>(options, std::move(build), std::move(address), news, std::move(connected));
}

}  // namespace fanfold::net
