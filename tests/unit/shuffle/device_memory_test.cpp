#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <thread>

#include "shuffle/device/chunk_tier.h"
#include "shuffle/device/workspace.h"

namespace fanfold::shuffle::device {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t kPage = 4096;

class DeviceMemory : public testing::Test {
 protected:
  // Makes a page that is filled with its label, and has the tier keep it.
  void keep(ChunkTier& tier, char label) {
    ASSERT_TRUE(gpu.run([&](Workspace& space) {
      char* made = space.allocate(Memory::device, kPage);
      const std::string bytes(kPage, label);
      space.upload(made, std::vector<std::string_view>{bytes});
      tier.keep({label, label + 1, "table", made, kPage}, space);
    }));
  }

  ChunkTier::Spill to_host() {
    return [this](const DeviceChunk& chunk, const ChunkTier::Fill& fill) {
      const Pool::Block pinned = gpu.pinned().take(chunk.bytes);
      fill(pinned.get());
      EXPECT_EQ(std::string(pinned.get(), chunk.bytes), std::string(kPage, static_cast<char>(chunk.first_label)));
      const std::scoped_lock lock(mutex);
      spilled.push_back(chunk.first_label);
    };
  }

  std::unique_ptr<Runtime> twin = open_host_twin({.device_bytes = 16 * kPage});
  Gpu gpu{*twin, 8 * kPage};
  std::mutex mutex;
  std::vector<std::int64_t> spilled;
};

TEST_F(DeviceMemory, TheTwinIsFinite) {
  EXPECT_EQ(twin->free_bytes(), 8 * kPage);
  EXPECT_EQ(twin->allocate(Memory::device, 9 * kPage), nullptr);
  EXPECT_THAT([&] { Pool(*twin, 9 * kPage); }, ThrowsMessage<Failure>(HasSubstr("--device-memory")));
}

TEST_F(DeviceMemory, TheTwinRefusesCopiesOfTheWrongKindOrOutOfBounds) {
  Workspace space(gpu);
  char* there = space.allocate(Memory::device, 100);
  char* pinned = space.allocate(Memory::pinned, 200);
  std::string pageable(100, 'p');
  const auto refuses = [&](Copy kind, char* to, const char* from, std::size_t bytes, const char* why) {
    EXPECT_THAT([&] { space.copy(kind, to, from, bytes); }, ThrowsMessage<Failure>(HasSubstr(why)));
  };
  refuses(Copy::to_device, there, pageable.data(), 100, "must be pinned memory, but is pageable");
  refuses(Copy::to_host, there, pinned, 100, "must be pinned memory, but is device");
  refuses(Copy::within_device, there, pinned, 100, "must be device memory, but is pinned");
  refuses(Copy::to_device, there + 1, pinned, 100, "out of bounds");
  char* freed = gpu.pool().take(100).get();
  refuses(Copy::to_host, pinned, freed, 1, "out of bounds");
}

TEST_F(DeviceMemory, TheTwinCopiesAsLateAsItMayAndPoisonsFreshMemory) {
  Workspace space(gpu);
  Workspace other(gpu);
  char* there = space.allocate(Memory::device, 2);
  char* pinned = space.allocate(Memory::pinned, 3);
  std::ranges::copy(std::string_view("a.."), pinned);
  space.copy(Copy::to_device, there, pinned, 1);
  space.copy(Copy::to_host, pinned + 1, there, 2);
  pinned[0] = 'b';
  other.wait();
  {
    const Launching kernels(*twin, space.stream());
    EXPECT_EQ(there[0], 'b');
    there[0] = 'c';
  }
  EXPECT_EQ(std::string(pinned, 3), "b..");
  space.wait();
  EXPECT_EQ(std::string(pinned, 3), "bb\xA5");
}

TEST_F(DeviceMemory, TheTwinNoticesMemoryFreedUnderACopy) {
  Workspace space(gpu);
  space.copy(Copy::to_host, space.allocate(Memory::pinned, 8), gpu.pool().take(8).get(), 8);
  EXPECT_THAT([&] { space.wait(); }, ThrowsMessage<Failure>(HasSubstr("freed under a copy")));
}

TEST_F(DeviceMemory, TheTwinNoticesAKernelThatWritesBeyondItsMemory) {
  ASSERT_TRUE(gpu.run([&](Workspace& space) {
    const Launching kernels(*twin, space.stream());
    space.allocate(Memory::device, 8)[8] = 0;
  }));
  EXPECT_THAT([&] { twin->select(); }, ThrowsMessage<Failure>(HasSubstr("beyond the end")));
}

TEST_F(DeviceMemory, APoolJoinsWhatIsGivenBack) {
  Pool& pool = gpu.pool();
  std::vector<Pool::Block> blocks;
  while (Pool::Block block = pool.take(kPage - 1, blocks.size() % 2 == 0 ? Pool::End::top : Pool::End::bottom)) {
    blocks.push_back(std::move(block));
  }
  ASSERT_EQ(blocks.size(), 8);
  for (const int at : {1, 5, 0}) blocks[at].reset();
  EXPECT_EQ(pool.largest_free(), kPage);
  blocks[3].reset();
  EXPECT_EQ(pool.largest_free(), 3 * kPage);
  blocks.clear();
  EXPECT_EQ(pool.largest_free(), 8 * kPage);
  EXPECT_EQ(pool.peak(), 8 * kPage);
}

TEST(DeviceWorkspace, PageableMemoryOfAnySizeGoesThereAndBack) {
  const std::unique_ptr<Runtime> twin = open_host_twin();
  Gpu gpu(*twin, 4 << 20);
  for (const std::size_t size : {0, 1, 512 << 10, (3 << 19) + 7}) {
    std::string bytes(size, ' ');
    for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>(at % 251);
    std::string back(size, ' ');
    Workspace space(gpu);
    char* there = space.allocate(Memory::device, size);
    const std::string_view all = bytes;
    space.upload(there, std::vector{all.substr(0, size / 5), std::string_view(), all.substr(size / 5)});
    space.download(back.data(), there, size);
    EXPECT_TRUE(back == bytes) << size;
  }
}

TEST_F(DeviceMemory, TheOldestChunksSpillPastTheLimitAndThenForWork) {
  ChunkTier tier(gpu, {3 * kPage}, to_host());
  for (char label = 0; label < 5; ++label) keep(tier, label);
  EXPECT_THAT(spilled, ElementsAre(0, 1));
  EXPECT_FALSE(gpu.run([](Workspace& space) { (void)space.allocate(Memory::device, 9 * kPage); }));
  EXPECT_EQ(spilled.size(), 2);
  EXPECT_TRUE(gpu.run([](Workspace& space) { (void)space.allocate(Memory::device, 8 * kPage); }));
  EXPECT_THAT(spilled, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(tier.bytes_spilled(), 5 * kPage);
}

TEST_F(DeviceMemory, SealingLeavesTheRoomAskedForAndThenNothingMoves) {
  ChunkTier tier(gpu, {6 * kPage}, to_host());
  for (char label = 0; label < 6; ++label) keep(tier, label);
  tier.seal(4 * kPage);
  EXPECT_TRUE(gpu.run([](Workspace& space) { (void)space.allocate(Memory::device, 4 * kPage); }));
  EXPECT_FALSE(gpu.run([](Workspace& space) { (void)space.allocate(Memory::device, 5 * kPage); }));
  EXPECT_EQ(tier.residents().size(), 4);
}

TEST_F(DeviceMemory, ThreadsThatEachHoldHalfOfWhatTheyNeedTakeTurns) {
  ChunkTier tier(gpu, {8 * kPage}, to_host());
  std::latch all_hold_some(4);
  std::vector<std::jthread> threads;
  for (char first = 0; first < 80; first += 20) {
    threads.emplace_back([&, first] {
      bool is_first_try = true;
      EXPECT_TRUE(gpu.run([&](Workspace& space) {
        (void)space.allocate(Memory::device, 2 * kPage);
        if (std::exchange(is_first_try, false)) all_hold_some.arrive_and_wait();
        (void)space.allocate(Memory::device, 6 * kPage);
      }));
      for (char label = first; label < first + 20; ++label) keep(tier, label);
    });
  }
  threads.clear();
  EXPECT_EQ(spilled.size() + tier.residents().size(), 80);
}

}  // namespace
}  // namespace fanfold::shuffle::device
