#include "net/channels.h"
#include "states_stores.h"
#include "tasks/states/folder.h"
#include "tasks/states/peer_server.h"

namespace fanfold::tasks {
namespace {

using Kind = PeerLabel::Kind;
using Peers = StoresTest;

// For a test that plays a rank itself.
PeerLabel next_label(PeerLine& line) {
  net::Event event = line.receive(net::Deadline::clock::now() + std::chrono::minutes(2)).value();
  return take_label(event);
}

TEST_F(Peers, ServeStatesOfAnySize) {
  StateStore& maker = start(0);
  StateStore& taker = start(1);
  for (std::int64_t batch = 0; const std::size_t bytes : {0UL, 1UL, kPieceBytes, kPieceBytes + 1, kLong}) {
    put(maker, {1, ++batch}, bytes);
    EXPECT_EQ(fetch(taker, {{1, batch}, {0}}, bytes), "peer") << bytes;
  }
}

TEST_F(Peers, AreLeftAloneIfTheJobSaysSo) {
  options.asks_peers = false;
  put(start(0), {1, 0}, 10);
  EXPECT_EQ(fetch(start(1), {{1, 0}, {0}}, 10), "folder");
}

TEST_F(Peers, AreAskedInTurnAndThenTheFolder) {
  put(start(0), {1, 0}, 10);
  put(*stores[0], {1, 1}, 10);
  start(1);
  EXPECT_EQ(fetch(start(2), {{1, 0}, {2, 1, 0}}, 10), "peer");
  EXPECT_EQ(fetch(*stores[2], {{1, 1}, {1}}, 10), "folder");
  EXPECT_TRUE(fails_with("No such file or directory; rank 0 lacks them, rank 1 lacks them",
                         [&] { fetch(*stores[2], {{1, 9}, {0, 1}}, 10); }));
}

TEST_F(Peers, OneThatDiesHalfWayIsNotAskedAgain) {
  transports[0].meddle = [this](PeerLabel& label, net::Buffer& /*piece*/) {
    if (label.offset >= 2 * kPieceBytes) transports[1].inner->mailbox().report_loss(0, "killed");
    return label.id.batch == 0 && label.offset < 2 * kPieceBytes;
  };
  put(start(0), {1, 0}, kLong);
  put(*stores[0], {1, 1}, 10);
  EXPECT_EQ(fetch(start(1), {{1, 0}, {0}}, kLong), "folder");
  EXPECT_EQ(fetch(*stores[1], {{1, 1}, {0}}, 10), "folder");
}

TEST_F(Peers, OneThatIsSilentIsGivenUp) {
  transports[0].meddle = [](PeerLabel& label, net::Buffer& /*piece*/) {
    return label.id.batch == 0 && label.offset == 0;
  };
  put(start(0), {1, 0}, kLong);
  put(*stores[0], {1, 1}, 10);
  options.patience = std::chrono::milliseconds(20);
  EXPECT_EQ(fetch(start(1), {{1, 0}, {0}}, kLong), "folder");
  EXPECT_EQ(fetch(start(2), {{1, 1}, {0}}, 10), "folder");
}

TEST_F(Peers, OneThatIsBusyHasFewPiecesUnderWayAndSaysSo) {
  put(start(0), {1, 0}, kLong);
  put(*stores[0], {1, 1}, 10);
  PeerLine greedy(transports[1]);
  for (std::uint64_t transfer = 0; transfer <= PeerServer::kMostTransfers; ++transfer) {
    greedy.send(0, {Kind::ask, transfer, {1, 0}});
  }
  std::size_t pieces = 0;
  while (next_label(greedy).kind != Kind::busy) ++pieces;
  EXPECT_EQ(pieces, 4 * PeerServer::kMostTransfers);

  StateStore& taker = start(2);
  EXPECT_EQ(fetch(taker, {{1, 0}, {0}}, kLong), "folder");
  EXPECT_EQ(fetch(taker, {{1, 1}, {0}}, 10), "peer");
  options.folder.clear();
  stores[2].reset();
  EXPECT_EQ(fetch(start(2), {{1, 0}, {0}}, kLong), "peer") << "a runner without a folder insists";

  greedy.send(0, {Kind::cancel, 0, {1, 0}});
  greedy.send(0, {Kind::ask, 9, {1, 0}});
  EXPECT_EQ(next_label(greedy).kind, Kind::piece);
}

TEST_F(Peers, AMalformedAnswerIsNeverTakenForTheState) {
  constexpr std::size_t kBytes = (2 * kPieceBytes) + 5;
  const std::vector<void (*)(PeerLabel&, net::Buffer&)> harms{
      [](PeerLabel& /*label*/, net::Buffer& piece) { piece.pop_back(); },
      [](PeerLabel& /*label*/, net::Buffer& piece) { piece.push_back(0); },
      [](PeerLabel& label, net::Buffer& /*piece*/) { label.offset = 0; },
      [](PeerLabel& label, net::Buffer& /*piece*/) { label.offset = ~0UL; },
      [](PeerLabel& label, net::Buffer& /*piece*/) { label.bytes += label.offset == kPieceBytes ? 1 : 0; },
      [](PeerLabel& label, net::Buffer& /*piece*/) { label.bytes = 1UL << 62U; },
      [](PeerLabel& label, net::Buffer& /*piece*/) { ++label.id.cycle; },
      [](PeerLabel& label, net::Buffer& /*piece*/) { label.kind = static_cast<Kind>(99); }};
  put(start(0), {1, 0}, kBytes);
  for (const auto harm : harms) {
    stores = {};
    for (MeddlingTransport& transport : transports) transport.inner->mailbox().discard(net::channels::kStates);
    transports[0].meddle = [harm](PeerLabel& label, net::Buffer& piece) {
      if (label.kind == Kind::piece) harm(label, piece);
      return true;
    };
    ASSERT_EQ(fetch(start(0), {{1, 0}}, kBytes), "folder");
    EXPECT_EQ(fetch(start(1), {{1, 0}, {0}}, kBytes), "folder");
  }
}

TEST_F(Peers, AMalformedRequestDoesNotStopTheService) {
  put(start(0), {1, 0}, 10);
  transports[1].send(0, net::channels::kStates, net::Buffer(3, 'x'));
  transports[1].send(0, net::channels::kStates, {});
  PeerLine(transports[1]).send(0, {Kind::received, 5, {1, 0}, 10, 10});
  EXPECT_EQ(fetch(start(2), {{1, 0}, {0}}, 10), "peer");
}

TEST_F(Peers, OneThatIsStillFetchingAnswersWhenItHasTheState) {
  PeerLine maker(transports[0]);
  PeerLine taker(transports[2]);
  start(1).prefetch({{1, 0}, {0}});
  const PeerLabel request = next_label(maker);
  taker.send(1, {Kind::ask, 1, {1, 0}});
  maker.send(1, {Kind::piece, request.transfer, request.id, 5}, "state");
  const PeerLabel answer = next_label(taker);
  EXPECT_EQ(answer.kind, Kind::piece);
  EXPECT_EQ(answer.bytes, 5);
}

TEST_F(Peers, TwoThatAskEachOtherDoNotWaitForEachOther) {
  put(start(0), {1, 0}, 10);
  start(1).prefetch({{1, 0}, {2}});
  start(2).prefetch({{1, 0}, {1}});
  for (const net::Rank rank : {1, 2}) EXPECT_TRUE(*stores[rank]->get({1, 0}) == bytes_for({1, 0}, 10));
}

TEST_F(Peers, AreServedWhileTheWriterIsHeldUp) {
  const auto gate = std::make_shared<std::latch>(1);
  const auto reached = std::make_shared<std::latch>(1);
  start(0).put({1, 0}, bytes_for({1, 0}, 10), [=](const std::exception_ptr& /*error*/) {
    reached->count_down();
    gate->wait();
  });
  reached->wait();
  stores[0]->put({1, 1}, bytes_for({1, 1}, 10), [](const std::exception_ptr& /*error*/) {});
  EXPECT_EQ(fetch(start(1), {{1, 1}, {0}}, 10), "peer");
  EXPECT_FALSE(std::filesystem::exists(state_path(folder, {1, 1})));
  gate->count_down();
}

TEST_F(Peers, WithoutAFolderALostHolderIsAClearError) {
  options.folder.clear();
  transports[1].inner->mailbox().report_loss(0, "killed");
  EXPECT_TRUE(
      fails_with("no runner has the states of batch 0 after cycle 1, and there is no shared folder; rank 0 is gone",
                 [&] { fetch(start(1), {{1, 0}, {0}}, 10); }));
}

}  // namespace
}  // namespace fanfold::tasks
