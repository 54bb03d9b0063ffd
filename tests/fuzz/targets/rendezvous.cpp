// Both sides of the rendezvous, over Unix sockets of the target's own. If the first byte is odd, the target proves that
// it has the secret, and the pieces are the messages that follow. Otherwise the input is a stranger's bytes.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "net/build_identity.h"
#include "net/rendezvous/membership.h"
#include "net/rendezvous/socket.h"
#include "net/wire.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

using net::Step;
using net::Token;

constexpr std::string_view kSecret = "the secret of this job";
constexpr int kSocketType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

class News final : public net::Membership::Listener {
 public:
  void joined(net::Rank rank, std::string_view /*address*/) override { expect(rank >= 0, "a rank has joined"); }
  void lost(net::Rank rank, const std::string& /*cause*/) override { expect(rank >= 0, "a rank is lost"); }
  void ended() override {}
};

void send_pieces(net::Connection& connection, std::string_view input) {
  for (const std::string_view piece : pieces_of(input)) {
    // A seed cannot know which build will read it.
    const bool applies = piece.starts_with(bytes_of(Step::application) + "same");
    connection.send(
        applies ? WireWriter().put(Step::application).put_text(net::build_identity()).put_raw(piece.substr(8)).bytes()
                : piece);
  }
}

// The nonce that follows the step.
Token nonce_from(net::Connection& connection) {
  const std::string message = connection.receive().value();
  return WireReader(std::string_view(message).substr(sizeof(Step)), 0).get<Token>();
}

void run_registry(std::string_view input) {
  const auto flags = take<unsigned char>(input);
  const sockaddr_un address{AF_UNIX, "registry"};
  const auto* place = reinterpret_cast<const sockaddr*>(&address);
  unlink(address.sun_path);
  Descriptor listener(socket(AF_UNIX, kSocketType, 0));
  Descriptor visitor(socket(AF_UNIX, kSocketType, 0));
  expect(bind(listener.number(), place, sizeof address) == 0 && listen(listener.number(), 1) == 0 &&
             connect(visitor.number(), place, sizeof address) == 0,
         "a Unix socket can be made");
  News news;
  const bool is_elastic = (flags & 2) != 0;
  const GangOptions options{.ranks = is_elastic ? 1 : 3, .secret = std::string(kSecret), .elastic = is_elastic};
  const auto registry = net::open_registry(options, "root", std::move(listener), news);
  if (is_elastic) registry->assemble();
  registry->follow({}, -1);
  if (flags % 2 == 0) {
    expect(visitor.write(input), "the input is sent");
    return registry->follow({}, -1);
  }
  net::Connection connection(std::move(visitor));
  const Token proof = net::keyed_token(kSecret, net::kRankProof, {nonce_from(connection), {}});
  connection.send(WireWriter().put(Step::response).put(Token{}).put(proof).bytes());
  send_pieces(connection, input);
  registry->follow({}, -1);
  registry->leave("", {});
}

Seeds seeds_of_registry() {
  const auto visit = [](net::Rank rank) {
    return joined(
        {std::string(WireWriter().put(Step::application).put_raw("same").put(rank).put(3).put_text("at").bytes()),
         std::string(WireWriter().put(Step::leaving).put_text("why").bytes())});
  };
  return {'\1' + visit(1), '\3' + visit(net::kNewcomer),
          '\0' + bytes_of(36) + bytes_of(Step::response) + std::string(32, 'x')};
}

void run_member(std::string_view input) {
  const bool has_secret = take<unsigned char>(input) % 2 == 1;
  std::array<int, 2> ends{};
  expect(socketpair(AF_UNIX, kSocketType, 0, ends.data()) == 0, "a pair of sockets can be made");
  net::Connection root{Descriptor(ends[0])};
  int turn = 0;
  const auto speak = [&] {
    if (++turn == 1 && has_secret) return root.send(WireWriter().put(Step::challenge).put(Token{}).bytes());
    if (has_secret) {
      const Token proof = net::keyed_token(kSecret, net::kRegistryProof, {{}, nonce_from(root)});
      root.send(WireWriter().put(Step::welcome).put(proof).put(Token{}).bytes());
    }
    send_pieces(root, input);
    shutdown(ends[0], SHUT_WR);
  };
  // A newcomer never calls a second time, and has no address to call.
  const GangOptions options{.rank = net::kNewcomer, .secret = std::string(kSecret), .while_waiting = speak};
  News news;
  const auto member = net::apply_to_registry(options, "build", "at", news, Descriptor(ends[1]));
  member->assemble();
  member->follow({}, -1);
}

Seeds seeds_of_member() {
  const auto news = [](Step step, net::Rank rank) {
    return std::string(WireWriter().put(step).put(rank).put_text("text").bytes());
  };
  const std::string place = bytes_of(Step::assembled) + bytes_of(net::Membership::Place{3, 2});
  return {'\1' +
          joined({news(Step::joined, 0), news(Step::lost, 1), place, news(Step::lost, 3), bytes_of(Step::ended)})};
}

}  // namespace

Entry rendezvous_registry() { return {'R', run_registry, seeds_of_registry}; }
Entry rendezvous_member() { return {'M', run_member, seeds_of_member}; }

}  // namespace fanfold::fuzz
