#pragma once

#include <cstdint>

#include "net/wire.h"
#include "shuffle/chunk_store.h"

namespace fanfold::shuffle {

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

  ChunkAssembler(ChunkStore& store, RecordLayout layout) : store_(store), layout_(layout) {}

  // Takes the rest of a message.
  void take(net::WireReader& message);
  [[nodiscard]] ChunkCount stored() const { return stored_; }

 private:
  [[nodiscard]] bool is_sound(const Chunk& chunk) const;
  [[nodiscard]] bool holds_records(const char* bytes, Volume volume) const;

  ChunkStore& store_;
  RecordLayout layout_;
  Start start_{};
  ChunkStore::Draft draft_{};
  std::uint64_t filled_ = 0;
  ChunkCount stored_;
};

}  // namespace fanfold::shuffle
