#include <fstream>

#include "net/channels.h"
#include "states_stores.h"
#include "tasks/states/folder.h"

namespace fanfold::tasks {
namespace {

using Ids = std::vector<StateId>;
using Store = StoresTest;

TEST_F(Store, ALocalHitNeedsNoOtherThread) {
  options.folder.clear();
  StateStore& store = start(0);
  put(store, {1, 0}, 100);
  EXPECT_EQ(fetch(store, {{1, 0}, {1}}, 100), "local");
  EXPECT_EQ(transports[0].sent, 0);
}

TEST_F(Store, AStateOutlivesItsRunnerOnceItIsSafe) {
  put(start(0), {1, 0}, 1000);
  stores[0].reset();
  StateStore& other = start(1);
  EXPECT_EQ(fetch(other, {{1, 0}}, 1000), "folder");
  EXPECT_EQ(fetch(other, {{1, 0}}, 1000), "local");
  EXPECT_EQ(other.take_news().gained, (Ids{{1, 0}}));
}

TEST_F(Store, EvictsTheLightestStateAndTellsTheRoot) {
  options.cache_bytes = 2000;
  StateStore& store = start(0);
  put(store, {1, 0}, 1000, -1);
  put(store, {1, 1}, 1000, -5);
  EXPECT_EQ(store.take_news().gained, (Ids{{1, 0}, {1, 1}}));
  put(store, {1, 2}, 1000, -3);
  const StateStore::News news = store.take_news();
  EXPECT_EQ(news.gained, (Ids{{1, 2}}));
  EXPECT_EQ(news.lost, (Ids{{1, 1}}));
  EXPECT_EQ(fetch(store, {{1, 0}}, 1000), "local");
  EXPECT_EQ(fetch(store, {{1, 1}}, 1000), "folder");
}

TEST_F(Store, ACacheTooSmallForOneTaskStillMakesProgress) {
  constexpr std::int64_t kParents = 20;
  options.cache_bytes = 1;
  for (const std::string& shared : {folder, std::string()}) {
    options.folder = shared;
    StateStore& store = start(shared.empty() ? 0 : 1);
    for (std::int64_t batch = 0; batch < kParents; ++batch) put(store, {1, batch}, 500);
    for (std::int64_t batch = 0; batch < kParents; ++batch) store.prefetch({{1, batch}});
    for (std::int64_t batch = kParents - 1; batch >= 0; --batch) {
      EXPECT_TRUE(*store.get({1, batch}) == bytes_for({1, batch}, 500));
    }
  }
}

TEST_F(Store, WithoutAFolderItSpillsAndStillServesPeers) {
  options = {.cache_bytes = 1000, .patience = options.patience};
  StateStore& store = start(0);
  put(store, {1, 0}, 1000);
  put(store, {1, 1}, 1000);
  put(store, {1, 2}, kLong);
  EXPECT_EQ(fetch(store, {{1, 1}}, 1000), "local");
  EXPECT_EQ(fetch(start(1), {{1, 2}, {0}}, kLong), "peer");
  EXPECT_EQ(fetch(store, {{1, 0}}, 1000), "local");
  EXPECT_EQ(store.take_news().gained, (Ids{{1, 0}, {1, 1}, {1, 2}}));
}

TEST_F(Store, SpentStatesMakeRoomWithoutSpilling) {
  options = {.cache_bytes = 2000, .spill_folder = folder + "/missing"};
  StateStore& store = start(0);
  put(store, {1, 0}, 1000);
  put(store, {2, 0}, 1000);
  EXPECT_THROW(put(store, {2, 1}, 1000), Error);
  store.drop_before(2);
  put(store, {2, 1}, 1000);
  store.drop(Ids{{2, 0}});
  put(store, {3, 0}, 1000);
  EXPECT_EQ(fetch(store, {{2, 1}}, 1000), "local");
}

TEST_F(Store, ASlowTaskKeepsItsParentAndWritesNothingOld) {
  options.cache_bytes = 1000;
  StateStore& store = start(0);
  put(store, {1, 0}, 1000);
  store.prefetch({{1, 0}});
  store.drop_before(5);
  remove_states_before(folder, 5);
  put(store, {6, 0}, 1000);
  EXPECT_TRUE(*store.get({1, 0}) == bytes_for({1, 0}, 1000));
  put(store, {2, 0}, 1000);
  EXPECT_FALSE(std::filesystem::exists(state_path(folder, {2, 0})));
  verify_states(folder, options.job, 6, 1);
}

TEST_F(Store, ReportsAFolderThatCannotBeWritten) {
  options.folder += "/missing";
  EXPECT_TRUE(fails_with("cannot write `" + options.folder, [&] { put(start(0), {1, 0}, 10); }));
}

TEST_F(Store, ReportsADamagedStateAndTriesAgainWhenAsked) {
  std::ofstream(state_path(folder, {1, 0})) << "half";
  StateStore& store = start(0);
  EXPECT_TRUE(fails_with("it is damaged", [&] { fetch(store, {{1, 0}}, 10); }));
  put(start(1), {1, 0}, 10);
  EXPECT_EQ(fetch(store, {{1, 0}}, 10), "folder");
}

TEST_F(Store, ManyThreadsOfManyRunnersGetTheRightBytes) {
  constexpr std::int64_t kStates = 24;
  constexpr std::size_t kBytes = 2000;
  options.cache_bytes = 5 * kBytes;
  for (const std::string& shared : {folder, std::string()}) {
    options.folder = shared;
    const std::int64_t cycle = shared.empty() ? 2 : 1;
    for (net::Rank rank = 0; rank < kRanks; ++rank) start(rank);
    for (std::int64_t batch = 0; batch < kStates; ++batch) put(*stores[batch % kRanks], {cycle, batch}, kBytes);
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 3 * kRanks; ++thread) {
      threads.emplace_back([&, thread] {
        StateStore& store = *stores[thread % kRanks];
        std::minstd_rand random(thread + 1);
        for (int task = 0; task < 200; ++task) {
          const StateId id{cycle, static_cast<std::int64_t>(random() % kStates)};
          store.prefetch({id, {static_cast<net::Rank>(random() % kRanks), static_cast<net::Rank>(id.batch % kRanks)}});
          EXPECT_TRUE(random() % 4 == 0 || *store.get(id) == bytes_for(id, kBytes));
          store.release(id);
        }
      });
    }
    threads.clear();
    stores = {};
    for (MeddlingTransport& transport : transports) transport.inner->mailbox().discard(net::channels::kStates);
  }
}

}  // namespace
}  // namespace fanfold::tasks
