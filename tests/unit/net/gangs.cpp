#include "gangs.h"

#include <cstdlib>

#include "base/parallel.h"
#include "net/gang/state.h"
#include "net/in_process.h"

namespace fanfold::net {
namespace {

// MPI starts only once, so all tests share its gang.
class MpiWorld : public testing::Environment {
 public:
  Gang& gang() {
    if (!gang_) gang_.emplace(GangOptions{.transport = GangOptions::Transport::mpi}).connect();
    return *gang_;
  }
  void TearDown() override { gang_.reset(); }

 private:
  std::optional<Gang> gang_;
};

auto* const kMpiWorld = static_cast<MpiWorld*>(testing::AddGlobalTestEnvironment(new MpiWorld));

void run_in(Gang& gang, FunctionRef<void(RunJob)> as_rank) {
  as_rank([&](Supervisor::Work work) { gang.state().run(work); });
}

void in_ucx_gang(int ranks, FunctionRef<void(RunJob)> as_rank) {
  auto root = std::make_unique<Gang>(ucx_options(0, ranks));
  const std::string address = root->root_address();
  run_side_by_side(ranks, [&](Rank rank) {
    const std::unique_ptr<Gang> gang = rank == 0 ? std::move(root) : std::make_unique<Gang>(ucx_options(rank, ranks));
    gang->connect(address);
    run_in(*gang, as_rank);
  });
}

}  // namespace

std::vector<GangShape> gang_shapes() {
  if (const char* ranks = std::getenv("OMPI_COMM_WORLD_SIZE")) return {{"mpi", std::stoi(ranks)}};
  return {{"threads", 1}, {"threads", 2}, {"threads", 5}, {"ucx", 1}, {"ucx", 2}, {"ucx", 3}};
}

GangOptions ucx_options(Rank rank, int ranks) {
  return {.rank = rank, .ranks = ranks, .secret = "known to these tests"};
}

void in_gang(const GangShape& shape, FunctionRef<void(RunJob)> as_rank) {
  if (shape.transport == "mpi") {
    run_in(kMpiWorld->gang(), as_rank);
  } else if (shape.transport == "ucx") {
    in_ucx_gang(shape.ranks, as_rank);
  } else {
    run_in_process(shape.ranks, [&](MailboxTransport& transport) {
      Supervisor supervisor(transport, {});
      as_rank([&](Supervisor::Work work) { supervisor.run(work); });
    });
  }
}

}  // namespace fanfold::net
