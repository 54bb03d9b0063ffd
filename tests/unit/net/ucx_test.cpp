#include <csignal>

#include "base/error.h"
#include "gangs.h"
#include "net/ucx/ucx_link.h"

namespace fanfold::net {
namespace {

Event deliver(UcxLink& from, UcxLink& to) {
  while (true) {
    from.progress();
    to.progress();
    if (std::optional<Event> event = to.mailbox().take(0, {})) return std::move(*event);
  }
}

TEST(Ucx, IgnoresMessagesWithoutTheJobsToken) {
  const Token token = random_token();
  UcxLink receiver("");
  UcxLink sender("");
  receiver.identify(0, token);
  sender.add_peer(0, receiver.address());
  sender.identify(1, random_token());
  sender.send(0, 0, Buffer(1'000'000, 'x'));
  while (sender.has_messages_under_way()) {
    sender.progress();
    receiver.progress();
  }
  EXPECT_FALSE(receiver.mailbox().take(0, {}));

  // A peer that comes later, with a number of its own, is heard.
  UcxLink newcomer("");
  newcomer.identify(7, token);
  newcomer.add_peer(0, receiver.address());
  newcomer.send(0, 0, Buffer(1, 'y'));
  const Event event = deliver(newcomer, receiver);
  EXPECT_EQ(event.peer, 7);
  EXPECT_EQ(view_of(event.message), "y");
}

TEST(Ucx, TakesNoSignals) {
  const UcxLink link("");
  struct sigaction action{};
  sigaction(SIGHUP, nullptr, &action);
  EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
}

TEST(Gang, LetsItsCallerBreakOffTheSetUp) {
  GangOptions options = ucx_options(0, 2);
  options.while_waiting = [] { throw std::range_error("interrupted"); };
  EXPECT_THROW(Gang(options).connect(), std::range_error);
}

TEST(Gang, RefusesOptionsThatMakeNoSense) {
  EXPECT_THROW(Gang(ucx_options(2, 2)), InputError);
  EXPECT_THROW(Gang({.ranks = 2, .secret = "short"}), InputError);
  EXPECT_THROW(Gang(ucx_options(1, 2)).root_address(), InputError);
  EXPECT_THROW(Gang(ucx_options(1, 2)).connect("no port"), InputError);
}

}  // namespace
}  // namespace fanfold::net
