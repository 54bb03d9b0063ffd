#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "net/collectives.h"
#include "shuffle/device/algorithms.h"
#include "shuffle/device/gpu.h"

namespace fanfold::shuffle {

// One rank's GPU, for the length of a job. Any threads may use it at once.
class Device {
 public:
  static constexpr std::size_t kLeastMemory = std::size_t{128} << 10;

  struct Options {
    std::string kind;
    std::size_t memory = 0;  // these two are 0 to be chosen
    std::size_t spill_limit = 0;
  };
  struct Counts {
    std::atomic<std::uint64_t> bytes_spilled_to_host = 0;
    std::atomic<std::uint64_t> bytes_spilled_to_disk = 0;
    std::atomic<std::uint64_t> bytes_sent_directly = 0;
    std::atomic<std::uint64_t> bytes_through_host = 0;
    std::atomic<std::int64_t> batches_split = 0;
    std::atomic<std::int64_t> rows_partitioned = 0;
    std::atomic<std::int64_t> rows_sorted = 0;
  };

  // All ranks make theirs together. Each takes a GPU by its place among the ranks that see the same ones.
  Device(const Options& options, net::Collectives& all);

  [[nodiscard]] device::Gpu& gpu() { return *gpu_; }
  [[nodiscard]] const device::Algorithms& algorithms() const { return *algorithms_; }
  [[nodiscard]] std::size_t memory() const { return memory_; }
  [[nodiscard]] std::size_t spill_limit() const { return spill_limit_; }
  [[nodiscard]] Counts& counts() { return counts_; }

  // For a chunk that goes straight to another rank's device. Empty if chunks cannot, or if there is no room just now.
  [[nodiscard]] net::DeviceBytes room_to_send(std::size_t bytes);

  // Once no chunk moves any more: settles what each piece of work can count on.
  void settle_room() { room_ = gpu_->pool().largest_free(); }
  [[nodiscard]] std::size_t room() const { return room_; }
  // From the device to pageable memory.
  void read(std::span<const device::Piece> pieces);

  [[noreturn]] void fail_for_room(std::string_view work) const;

 private:
  void read_together(std::span<const device::Piece> pieces, std::size_t bytes);

  std::shared_ptr<device::Runtime> runtime_;
  const device::Algorithms* algorithms_ = nullptr;
  std::shared_ptr<net::DeviceMemory> dock_;  // for chunks on their way to and from other devices
  std::unique_ptr<device::Gpu> gpu_;
  std::size_t memory_ = 0;
  std::size_t spill_limit_ = 0;
  std::size_t room_ = 0;
  Counts counts_;
};

}  // namespace fanfold::shuffle
