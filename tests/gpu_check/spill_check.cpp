#include <algorithm>
#include <cstdio>
#include <map>

#include "checks.h"
#include "reference.h"
#include "shuffle/device/algorithms.h"
#include "shuffle/device/chunk_tier.h"
#include "shuffle/device/workspace.h"

namespace fanfold::gpu_check {
namespace {

constexpr std::size_t kBatches = 24;
constexpr std::size_t kBatchRows = 501;
constexpr std::uint32_t kPartitions = 10;
constexpr std::size_t kPoolBytes = std::size_t{256} << 10;
constexpr std::size_t kBytesInEachTier = std::size_t{64} << 10;

// The chunks that have left the device, by label. It stands in for the shuffle's ChunkStore, which needs libraries.
class HostTiers {
 public:
  explicit HostTiers(Gpu& gpu) : gpu_(gpu), file_(std::tmpfile()) {
    require(file_ != nullptr, "cannot make a temporary file");
  }
  ~HostTiers() { std::fclose(file_); }

  void add(const DeviceChunk& chunk, const ChunkTier::Fill& fill) {
    while (!pinned.empty() && (pinned.size() + 1) * chunk.bytes > kBytesInEachTier) {
      const auto& [label, oldest] = *pinned.begin();
      on_disk[label] = {std::ftell(file_), oldest.bytes};
      require(std::fwrite(oldest.block.get(), 1, oldest.bytes, file_) == oldest.bytes, "cannot write to disk");
      pinned.erase(pinned.begin());
    }
    Pinned& kept = pinned[chunk.first_label] = Pinned{gpu_.pinned().take(chunk.bytes), chunk.bytes};
    fill(kept.block.get());
  }

  std::map<std::int64_t, std::string> read_back() {
    std::map<std::int64_t, std::string> chunks;
    for (const auto& [label, chunk] : pinned) chunks[label].assign(chunk.block.get(), chunk.bytes);
    for (const auto& [label, place] : on_disk) {
      std::string& bytes = chunks[label] = std::string(place.second, 0);
      const bool was_found = std::fseek(file_, place.first, SEEK_SET) == 0;
      require(was_found && std::fread(bytes.data(), 1, bytes.size(), file_) == bytes.size(), "cannot read from disk");
    }
    return chunks;
  }

  struct Pinned {
    Pool::Block block;
    std::size_t bytes;
  };
  std::map<std::int64_t, Pinned> pinned;
  std::map<std::int64_t, std::pair<long, std::size_t>> on_disk;

 private:
  Gpu& gpu_;
  std::FILE* file_;
};

bool insert(Gpu& gpu, ChunkTier& tier, const Batch& batch, std::int64_t first, std::int64_t rows) {
  return gpu.run([&](Workspace& space) {
    const auto dealing =
        thrust_algorithms().deal(upload(batch, first, rows, space), layout_of(batch), kPartitions, {}, space);
    const std::size_t bytes = ((kPartitions + 1) * sizeof(Volume)) + dealing->volume(0, kPartitions).bytes;
    const ChunkPlace place{0, kPartitions, space.allocate(Memory::device, bytes)};
    dealing->write({&place, 1});
    tier.keep({first, first + rows, {}, place.bytes, bytes}, space);
  });
}

}  // namespace

std::string check_spilling(Runtime& runtime) {
  Random random;
  Sample sample(kBatches * kBatchRows, random);
  Batch& batch = sample.batch;
  batch.payload = {sample.add({"string", Kind::strings, 4}, true), sample.add({"float64", Kind::real, 8}, true),
                   sample.add({"boolean", Kind::boolean}, true)};
  batch.hashed = batch.order = {{0}};
  batch.modulus = kPartitions;

  Gpu gpu(runtime, kPoolBytes);
  HostTiers host(gpu);
  ChunkTier tier(gpu, {kBytesInEachTier}, [&](const DeviceChunk& chunk, const auto& fill) { host.add(chunk, fill); });
  require(!insert(gpu, tier, batch, 0, batch.rows), "a batch larger than the pool was not refused");
  for (std::size_t first = 0; first < batch.rows; first += kBatchRows) {
    require(insert(gpu, tier, batch, first, kBatchRows), "a small batch did not fit the pool");
  }
  require(!tier.residents().empty() && !host.pinned.empty() && !host.on_disk.empty(), "a tier holds nothing");

  auto chunks = host.read_back();
  for (const auto& [chunk, block] : tier.residents()) {
    std::string& bytes = chunks[chunk.first_label] = std::string(chunk.bytes, 0);
    Workspace(gpu).download(bytes.data(), chunk.memory, chunk.bytes);
  }
  const std::vector<Row> rows = rows_of(sample);
  for (auto first = rows.begin(); first != rows.end(); first += kBatchRows) {
    require_same(chunks[first - rows.begin()], chunk_of({first, first + kBatchRows}, 0, kPartitions),
                 "a spilled chunk");
  }
  return "chunks read back: " + std::to_string(tier.residents().size()) + " from the device, " +
         std::to_string(host.pinned.size()) + " from pinned memory and " + std::to_string(host.on_disk.size()) +
         " from disk";
}

}  // namespace fanfold::gpu_check
