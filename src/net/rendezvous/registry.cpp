#include <algorithm>
#include <list>
#include <map>

#include "base/control_scope.h"
#include "net/build_identity.h"
#include "net/rendezvous/membership.h"
#include "net/wire.h"

namespace fanfold::net {
namespace {

using Clock = Deadline::clock;

// Beyond the ranks still to come. When there are more, the one that came first makes room.
constexpr int kMostStrangers = 16;
// A whole allocation of runners may knock at once.
constexpr int kMostNewcomers = 512;
constexpr std::size_t kMostRefusalsKept = 4;

class Registry final : public Membership {
 public:
  Registry(GangOptions options, std::string address, Descriptor listener, Listener& news,
           const std::atomic<bool>* takes_newcomers)
      : options_(std::move(options)), listener_(std::move(listener)), news_(news), takes_newcomers_(takes_newcomers) {
    addresses_[0] = std::move(address);
  }

  Place assemble() override {
    const Deadline deadline = deadline_after(options_.setup_timeout);
    try {
      while (std::ssize(addresses_) < options_.ranks && first_loss_.empty()) {
        if (Clock::now() >= deadline) throw JobError(absence());
        throw_if_cancelled();
        if (options_.while_waiting) options_.while_waiting();
        follow(std::min(deadline, Clock::now() + kSetupTick), -1);
      }
      if (!first_loss_.empty()) throw JobError(first_loss_);
    } catch (const std::exception& error) {
      tell_members(WireWriter().put(Step::leaving).put_text(error.what()).bytes());
      throw;
    }
    for (Visitor& visitor : visitors_) {
      if (visitor.is_member()) tell_place(visitor);
    }
    is_assembled_ = true;
    return {0, options_.ranks};
  }

  [[nodiscard]] Token token() const override { return keyed_token(options_.secret, kJobToken, {job_nonce_}); }

  void follow(Deadline deadline, int doorbell) override {
    const bool has_room = Clock::now() >= no_room_until_;
    std::vector<pollfd> watched{{doorbell, POLLIN, 0}, {has_room ? listener_.number() : -1, POLLIN, 0}};
    for (const Visitor& visitor : visitors_) watched.push_back(visitor.connection.interest());
    poll_until(watched, has_room ? deadline : std::min(deadline, no_room_until_));
    std::size_t index = 2;
    for (auto visitor = visitors_.begin(); visitor != visitors_.end(); ++index) {
      visitor = watched[index].revents == 0 || serve(*visitor) ? std::next(visitor) : visitors_.erase(visitor);
    }
    if (watched[1].revents != 0) accept_visitor();
  }

  void expel(Rank rank, const std::string& cause) override {
    const auto visitor = std::ranges::find(visitors_, rank, &Visitor::rank);
    if (visitor == visitors_.end() || visitor->has_left) return;
    visitor->connection.send(loss(rank, cause).bytes());
    lose(*visitor, cause);
  }

  void leave(const std::string& /*cause*/, Deadline deadline) override {
    is_closing_ = true;
    if (options_.elastic) {
      listener_ = {};
      visitors_.remove_if([](const Visitor& visitor) { return !visitor.is_member(); });
      tell_members(WireWriter().put(Step::ended).bytes());
    }
    const auto is_staying = [](const Visitor& visitor) { return visitor.is_member() && !visitor.has_left; };
    while (std::ranges::any_of(visitors_, is_staying) && Clock::now() < deadline) follow(deadline, -1);
    visitors_.clear();
  }

 private:
  struct Visitor {
    [[nodiscard]] bool is_member() const { return expected == Step::leaving; }

    Connection connection;
    Token nonce = random_token();
    Step expected = Step::response;
    Rank rank = -1;
    bool has_left = false;
  };

  void accept_visitor() {
    Descriptor socket = accept_from(listener_);
    const bool is_full = !socket && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS);
    if (is_full) {
      note_refusal(text("rank 0 could take no more connections: {}", std::generic_category().message(errno)));
      no_room_until_ = Clock::now() + kSetupTick;
    }
    const auto expected = options_.elastic ? std::ssize(addresses_) + options_.ranks + kMostNewcomers : options_.ranks;
    if (is_full || std::ssize(visitors_) >= expected + kMostStrangers) {
      const auto stranger = std::ranges::find(visitors_, Step::response, &Visitor::expected);
      if (stranger != visitors_.end()) visitors_.erase(stranger);
    }
    if (!socket) return;
    Visitor& visitor = visitors_.emplace_back(Connection(std::move(socket)));
    visitor.connection.send(WireWriter().put(Step::challenge).put(visitor.nonce).bytes());
  }

  // Says whether to keep the connection.
  bool serve(Visitor& visitor) {
    try {
      while (const std::optional<std::string> message = visitor.connection.receive()) {
        WireReader reader(*message, visitor.rank);
        reader.require(reader.get<Step>() == visitor.expected);
        if (visitor.is_member()) {
          const std::string_view cause = reader.get_text();
          lose(visitor, cause.empty() ? "it left" : text("it gave up, because {}", cause));
        } else if (!(visitor.expected == Step::response ? authenticate(visitor, reader) : admit(visitor, reader))) {
          return false;
        }
      }
    } catch (const JobError&) {
      lose(visitor, "it sent a malformed message");
      return false;
    }
    if (!visitor.connection.ending().empty()) lose(visitor, visitor.connection.ending());
    return visitor.connection.ending().empty();
  }

  bool authenticate(Visitor& visitor, WireReader& response) {
    const auto nonce = response.get<Token>();
    if (!are_equal(response.get_rest(), view_of(keyed_token(options_.secret, kRankProof, {visitor.nonce, nonce})))) {
      return refuse(visitor, "its secret is not the job's");
    }
    const Token proof = keyed_token(options_.secret, kRegistryProof, {visitor.nonce, nonce});
    visitor.connection.send(WireWriter().put(Step::welcome).put(proof).put(job_nonce_).bytes());
    visitor.expected = Step::application;
    return true;
  }

  bool admit(Visitor& visitor, WireReader& application) {
    const std::string_view build = application.get_text();
    auto rank = application.get<Rank>();
    const bool is_newcomer = rank == kNewcomer;
    if (build != build_ && !(is_newcomer && build == version_identity())) {
      return refuse(visitor, text("it runs fanfold {}, but rank 0 runs {}", build, build_));
    }
    if (const auto ranks = application.get<int>(); ranks != options_.ranks && !is_newcomer) {
      return refuse(visitor, text("it is one of {} ranks, but the job has {}", ranks, options_.ranks));
    }
    const std::string_view address = application.get_text();
    application.require(rank >= kNewcomer && rank < options_.ranks && !address.empty());
    const bool is_open = options_.elastic && is_assembled_ && (takes_newcomers_ == nullptr || *takes_newcomers_);
    if (is_newcomer && !is_open) return refuse(visitor, "the job takes no more ranks");
    if (is_newcomer) rank = static_cast<Rank>(addresses_.size() + losses_.size());
    if (addresses_.contains(rank) || losses_.contains(rank))
      return refuse(visitor, text("the job already has a rank {}", rank));

    for (const auto& [other, its_address] : addresses_) visitor.connection.send(joining(other, its_address).bytes());
    for (const auto& [other, cause] : losses_) visitor.connection.send(loss(other, cause).bytes());
    tell_members(joining(rank, address).bytes());
    addresses_[rank] = address;
    visitor.rank = rank;
    visitor.expected = Step::leaving;
    news_.joined(rank, address);
    if (is_newcomer) tell_place(visitor);
    return true;
  }

  void tell_place(Visitor& visitor) const {
    visitor.connection.send(WireWriter().put(Step::assembled).put(Place{visitor.rank, options_.ranks}).bytes());
  }

  static WireWriter loss(Rank rank, std::string_view cause) {
    return std::move(WireWriter().put(Step::lost).put(rank).put_text(cause));
  }

  static WireWriter joining(Rank rank, std::string_view address) {
    return std::move(WireWriter().put(Step::joined).put(rank).put_text(address));
  }

  bool refuse(Visitor& visitor, const std::string& why) {
    visitor.connection.send(WireWriter().put(Step::refused).put_text(why).bytes());
    note_refusal("a process was refused: " + why);
    return false;
  }

  void note_refusal(std::string what) {
    if (refusals_.size() < kMostRefusalsKept) refusals_.insert(std::move(what));
  }

  void lose(Visitor& visitor, const std::string& cause) {
    if (!visitor.is_member() || std::exchange(visitor.has_left, true) || is_closing_) return;
    if (first_loss_.empty()) first_loss_ = text("rank {} was lost: {}", visitor.rank, cause);
    news_.lost(visitor.rank, cause);
    addresses_.erase(visitor.rank);
    losses_[visitor.rank] = cause;
    tell_members(loss(visitor.rank, cause).bytes());
  }

  void tell_members(std::string_view message) {
    for (Visitor& visitor : visitors_) {
      if (visitor.is_member() && !visitor.has_left) visitor.connection.send(message);
    }
  }

  [[nodiscard]] std::string absence() const {
    std::set<Rank> present;
    for (const auto& [rank, address] : addresses_) present.insert(rank);
    std::string account = describe_absence(options_, present);
    for (const std::string& refusal : refusals_) account += "\n  " + refusal;
    return account;
  }

  GangOptions options_;
  Descriptor listener_;
  Listener& news_;
  const std::atomic<bool>* takes_newcomers_;
  std::string build_ = build_identity();
  Token job_nonce_ = random_token();
  std::list<Visitor> visitors_;
  std::map<Rank, std::string> addresses_;
  std::map<Rank, std::string> losses_;  // a rank's number is never used again
  std::set<std::string> refusals_;
  std::string first_loss_;
  Deadline no_room_until_;
  bool is_assembled_ = false;
  bool is_closing_ = false;
};

}  // namespace

std::unique_ptr<Membership> open_registry(const GangOptions& options, std::string address, Descriptor listener,
                                          Membership::Listener& news, const std::atomic<bool>* takes_newcomers) {
  return std::make_unique<Registry>(options, std::move(address), std::move(listener), news, takes_newcomers);
}

}  // namespace fanfold::net
