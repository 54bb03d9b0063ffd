#pragma once

#include <atomic>
#include <cstdint>

#include "trace/record/format.h"
#include "trace/record/trace_file.h"

namespace fanfold::trace {

// Appends records to a chunk.
struct Cursor {
  Chunk chunk;
  std::uint64_t place = format::kChunkRecords;

  std::uint64_t room() const { return format::kChunkRecords - place; }

  void append(format::Kind kind, std::uint32_t id, std::uint64_t first, std::uint64_t second, std::uint64_t salt) {
    const format::Record record = format::sealed(kind, id, first, second, salt, place);
    format::Record& slot = chunk.records[place++];
    slot.first = record.first;
    slot.second = record.second;
    std::atomic_ref(slot.seal).store(record.seal, std::memory_order_release);
  }

  // Moves to a new chunk, if there is one, without retiring the old.
  bool advance(TraceFile& file, format::Kind kind, std::uint64_t writer) {
    const Chunk next = file.claim();
    if (next.records == nullptr) return false;
    *this = {next, 0};
    append(kind, 0, next.ticket, writer, format::salt(0));
    return true;
  }
};

}  // namespace fanfold::trace
