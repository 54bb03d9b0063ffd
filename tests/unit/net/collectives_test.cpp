#include "net/collectives.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/parallel.h"
#include "net/channels.h"
#include "net/in_process.h"
#include "net/wire.h"

namespace fanfold::net {
namespace {

void on_ranks(int ranks, FunctionRef<void(Collectives&)> job) {
  run_with_threads(ranks, [&] {
    run_in_process(ranks, [&](Transport& transport) {
      Collectives collectives(transport);
      job(collectives);
    });
  });
}

// Lengths on either side of a piece and of the window.
std::string bytes_for(Rank from, Rank to, int round) {
  const std::size_t pieces = (from + (2 * to) + round) % 4;
  std::string bytes((pieces * Collectives::kPieceBytes) + ((from + round) % 2), static_cast<char>('a' + from));
  for (std::size_t at = 0; at < bytes.size(); at += 4099) bytes[at] = static_cast<char>(at + to);
  return bytes;
}

TEST(Collectives, DeliverAnyLengthsRoundAfterRound) {
  for (const int ranks : {1, 2, 3}) {
    on_ranks(ranks, [](Collectives& all) {
      for (int round = 0; round < 4; ++round) {
        std::vector<std::string> owned(all.ranks());
        for (Rank to = 0; to < all.ranks(); ++to) owned[to] = bytes_for(all.rank(), to, round);
        const auto arrived = all.all_to_all(std::vector<std::string_view>(owned.begin(), owned.end()));
        for (Rank from = 0; from < all.ranks(); ++from) {
          EXPECT_TRUE(view_of(arrived[from]) == bytes_for(from, all.rank(), round));
        }
      }
    });
  }
}

TEST(Collectives, BroadcastAndGather) {
  on_ranks(5, [](Collectives& all) {
    const std::string own = std::to_string(all.rank());
    for (Rank root = 0; root < 5; ++root) {
      EXPECT_EQ(view_of(all.broadcast(root, own)), std::to_string(root));
      EXPECT_EQ(view_of(all.gather(root, own)[3]), all.rank() == root ? "3" : "");
    }
  });
}

TEST(Collectives, RefuseAShortMessage) {
  const auto job = [](Collectives& all) {
    if (all.rank() == 0) {
      all.barrier();
    } else {
      all.transport().send(0, channels::kCollectives, Buffer(3));
    }
  };
  EXPECT_THROW(on_ranks(2, job), JobError);
}

TEST(Wire, RefusesALengthBeyondTheMessage) {
  WireWriter writer;
  writer.put_text("abc").put<std::uint64_t>(1000).put_raw("short");
  WireReader reader(writer.bytes(), 1);
  EXPECT_EQ(reader.get_text(), "abc");
  EXPECT_THROW(reader.get_text(), JobError);
}

}  // namespace
}  // namespace fanfold::net
