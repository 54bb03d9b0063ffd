#pragma once

#include <cstdint>
#include <functional>

#include "net/wire.h"
#include "shuffle/chunk_store.h"

namespace fanfold::shuffle {

// Whether the lengths within a record's fields of variable width fit those fields. Only the job knows what they hold.
using RecordCheck = std::function<bool(Record)>;

struct ChunkCount {
  bool operator==(const ChunkCount&) const = default;

  std::uint64_t chunks = 0;
  std::uint64_t rows = 0;
};

// Puts one peer's chunks together from its messages, and stores each once its table and all its records fit its size.
class ChunkAssembler {
 public:
  // Comes before each chunk, and is never cut between messages.
  struct Start {
    Label label;
    std::uint64_t bytes;
  };

  ChunkAssembler(ChunkStore& store, RecordLayout layout, RecordCheck is_whole)
      : store_(store), layout_(layout), is_whole_(std::move(is_whole)) {}

  // Takes the rest of a message.
  void take(net::WireReader& message);
  // Takes a message that is one chunk, whose bytes have arrived on the device unless that had no room.
  void take_from_device(net::WireReader& message, const net::DeviceBytes& bytes);
  [[nodiscard]] ChunkCount stored() const { return stored_; }

 private:
  [[nodiscard]] bool is_sound(const Chunk& chunk) const;
  [[nodiscard]] bool holds_records(const char* bytes, Volume volume) const;

  ChunkStore& store_;
  RecordLayout layout_;
  RecordCheck is_whole_;  // may be empty
  Start start_{};
  ChunkStore::Draft draft_{};
  std::uint64_t filled_ = 0;
  ChunkCount stored_;
};

}  // namespace fanfold::shuffle
