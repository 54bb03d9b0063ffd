#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>

#include "checks.h"
#include "reference.h"
#include "shuffle/device/algorithms.h"
#include "shuffle/device/workspace.h"

namespace fanfold::gpu_check {
namespace {

constexpr std::size_t kColumns = 4;
constexpr std::size_t kRowBytes = kColumns * sizeof(std::uint64_t);
constexpr std::size_t kPoolBytesPerRow = 256;

// Times work on one table. With one thread and no chunks to spill, its Workspaces need not take turns.
class Timer {
 public:
  Timer(Runtime& runtime, std::size_t rows)
      : gpu_(runtime, (rows * kPoolBytesPerRow) + (std::size_t{4} << 20)), lasting_(gpu_), words_(rows * kColumns) {
    Random random;
    for (std::uint64_t& word : words_) word = random() % (std::uint64_t{1} << 32U);
    on_host_ = {.rows = rows, .hashed = {{0}}};
    for (std::uint32_t column = 0; column < kColumns; ++column) {
      const auto* values = reinterpret_cast<const char*>(&words_[column * rows]);
      on_host_.columns.push_back({.kind = Kind::signed_integer, .width = 8, .values = values});
      on_host_.payload.push_back(column);
    }
    on_device_ = upload(on_host_, 0, rows, lasting_);
    const std::size_t bytes = (rows * (kRowBytes + 16)) + (std::size_t{64} << 10);
    chunk_ = lasting_.allocate(Memory::device, bytes);
    sorted_ = lasting_.allocate(Memory::device, bytes);
    pinned_ = lasting_.allocate(Memory::pinned, bytes);
    lasting_.wait();
  }

  double copy() {
    return speed_of([&] {
      lasting_.copy(Copy::within_device, chunk_, on_device_.columns[0].values, on_host_.rows * kRowBytes);
      lasting_.wait();
    });
  }

  double partition(std::uint32_t partitions, bool with_copies) {
    return speed_of([&] {
      Workspace space(gpu_);
      const std::size_t bytes =
          deal(with_copies ? upload(on_host_, 0, on_host_.rows, space) : on_device_, partitions, space);
      if (with_copies) space.copy(Copy::to_host, pinned_, chunk_, bytes);
      space.wait();
    });
  }

  // Of each partition in turn, as the shuffle does.
  double sort(std::uint32_t partitions, bool with_copies) {
    Batch batch = on_device_;
    batch.order = batch.hashed;
    std::vector<Volume> marks(partitions + 1);
    {
      Workspace space(gpu_);
      space.copy(Copy::to_host, pinned_, chunk_, deal(batch, partitions, space));
      space.wait();
      std::copy_n(reinterpret_cast<const Volume*>(pinned_), marks.size(), marks.begin());
    }
    char* const result = with_copies ? result_on_host(marks.back().bytes) : nullptr;
    return speed_of([&] {
      for (std::uint32_t partition = 0; partition < partitions; ++partition) {
        Workspace space(gpu_);
        const std::uint64_t start = marks[partition].bytes;
        const DeviceRun run{chunk_ + start, marks[partition + 1] - marks[partition]};
        if (with_copies) space.copy(Copy::to_device, chunk_ + start, pinned_ + start, run.volume.bytes);
        thrust_algorithms().sort({&run, 1}, {layout_of(batch), SortKey::Field::order}, sorted_ + start, space);
        if (with_copies) space.copy(Copy::to_host, result + start, sorted_ + start, run.volume.bytes);
        space.wait();
      }
    });
  }

 private:
  char* result_on_host(std::size_t bytes) {
    result_.reset();
    result_ = gpu_.pinned().take(bytes);
    return result_.get();
  }

  std::size_t deal(Batch batch, std::uint32_t partitions, Workspace& space) {
    batch.modulus = partitions;
    const auto dealing = thrust_algorithms().deal(batch, layout_of(batch), partitions, {}, space);
    const Volume volume = dealing->volume(0, partitions);
    require(volume.rows == batch.rows, "rows were lost");
    const ChunkPlace place{0, partitions, chunk_};
    dealing->write({&place, 1});
    return ((partitions + 1) * sizeof(Volume)) + volume.bytes;
  }

  // The best of a few runs, of which the first also warms up.
  double speed_of(const std::function<void()>& work) const {
    std::chrono::duration<double> best = std::chrono::hours(1);
    for (int run = 0; run < (kIsOnGpu ? 5 : 1); ++run) {
      const auto start = std::chrono::steady_clock::now();
      work();
      best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
    }
    return static_cast<double>(on_host_.rows * kRowBytes) / best.count() / 1e9;
  }

  Gpu gpu_;
  Workspace lasting_;
  std::vector<std::uint64_t> words_;
  Batch on_host_;
  Batch on_device_;
  char* chunk_ = nullptr;
  char* sorted_ = nullptr;
  char* pinned_ = nullptr;
  Pool::Block result_;
};

}  // namespace

void print_speeds(Runtime& runtime, std::size_t rows) {
  rows = std::min(rows, runtime.free_bytes() / (2 * kPoolBytesPerRow));
  Timer timer(runtime, rows);
  std::printf("\nGB/s %s, for %zu rows of four 8-byte columns at once\n",
              kIsOnGpu ? "on the GPU" : "on the HOST, not a GPU", rows);
  std::printf("%-36s%10.2f\n", "device-to-device copy", timer.copy());
  std::printf("%-36s%10d%10d%10d\n", "partitions", 10, 100, 1000);
  for (const bool sorts : {false, true}) {
    for (const bool with_copies : {false, true}) {
      std::printf("%-11s%-25s", sorts ? "sort," : "partition,", with_copies ? "with the host copies" : "on the device");
      for (const std::uint32_t partitions : {10, 100, 1000}) {
        std::printf("%10.2f", sorts ? timer.sort(partitions, with_copies) : timer.partition(partitions, with_copies));
      }
      std::printf("\n");
    }
  }
}

}  // namespace fanfold::gpu_check
