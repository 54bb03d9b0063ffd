#include <cmath>

#include "states_support.h"
#include "tasks/states/buffer_pool.h"
#include "tasks/states/cache.h"

namespace fanfold::tasks {
namespace {

using Ids = std::vector<StateId>;

StateStore::State ten_bytes() { return std::make_shared<const net::Buffer>(10); }

Ids ids_of(const std::vector<StateCache::Removed>& removed) {
  Ids ids;
  for (const StateCache::Removed& one : removed) ids.push_back(one.id);
  return ids;
}

TEST(StateCache, EvictsSpentStatesThenLightNewOnesThenParents) {
  StateCache cache(0);
  cache.insert({2, 0}, ten_bytes(), -9, true);
  cache.insert({2, 1}, ten_bytes(), 5, true);
  cache.insert({3, 0}, ten_bytes(), -1, true);
  cache.insert({3, 1}, ten_bytes(), -2, true);
  cache.insert({3, 2}, ten_bytes(), NAN, true);
  cache.insert({1, 0}, ten_bytes(), 7, true);
  cache.mark_spent({2, 1});
  EXPECT_TRUE(cache.mark_spent_before(2));
  EXPECT_FALSE(cache.mark_spent_before(1));
  EXPECT_EQ(cache.spent_bytes(), 20);
  EXPECT_EQ(ids_of(cache.remove_excess()), (Ids{{2, 1}, {1, 0}, {3, 2}, {3, 1}, {3, 0}, {2, 0}}));
}

TEST(StateCache, EvictsNoMoreThanItMust) {
  StateCache cache(20);
  for (const std::int64_t batch : {0, 1, 2}) cache.insert({1, batch}, ten_bytes(), -static_cast<double>(batch), true);
  EXPECT_EQ(ids_of(cache.remove_spent()), Ids{});
  EXPECT_EQ(ids_of(cache.remove_excess()), (Ids{{1, 2}}));
  EXPECT_TRUE(cache.has_room(20));
}

TEST(StateCache, KeepsWhatIsPinnedOrNowhereElse) {
  StateCache cache(5);
  cache.pin({1, 0});
  cache.pin({1, 0});
  cache.insert({1, 0}, ten_bytes(), 0, true);
  cache.insert({2, 0}, ten_bytes(), 0, false);
  cache.mark_spent_before(2);
  cache.unpin({1, 0});
  EXPECT_EQ(ids_of(cache.remove_excess()), Ids{});
  EXPECT_FALSE(cache.has_room(1));

  cache.unpin({1, 0});
  cache.mark_elsewhere({2, 0});
  EXPECT_EQ(ids_of(cache.remove_excess()), (Ids{{1, 0}, {2, 0}}));
  EXPECT_THROW(cache.unpin({1, 0}), InternalError);
}

TEST(BufferPool, ReusesAStatesMemoryOnceNobodyHasIt) {
  constexpr std::size_t kBytes = 1'000'000;
  const auto pool = std::make_shared<BufferPool>(2);
  StateStore::State state = pool->share(pool->take(kBytes));
  const char* memory = state->data();
  const net::Buffer other = pool->take(kBytes);
  EXPECT_NE(other.data(), memory);
  state.reset();
  const net::Buffer much_smaller = pool->take(kBytes / 2);
  EXPECT_NE(much_smaller.data(), memory);
  EXPECT_EQ(pool->take(kBytes - 1).data(), memory);
}

}  // namespace
}  // namespace fanfold::tasks
