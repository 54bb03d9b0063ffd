#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "trace/read/trace.h"
#include "trace/record/format.h"

namespace fanfold::trace {

// The sound first record of a chunk, and the records after it, which are not checked yet.
struct StoredChunk {
  std::uint64_t ticket = 0;
  std::uint64_t writer = 0;
  std::vector<format::Record> records;  // with the first, so that an index is a place
};

// A trace file, which its process may be writing. It is copied rather than mapped, so it may also shrink.
class StoredFile {
 public:
  // Throws InputError if the header cannot be used.
  explicit StoredFile(const std::string& path);

  const format::Identity& identity() const { return identity_; }
  // Without its threads and its times.
  const Process& process() const { return process_; }
  std::int64_t alive_nanoseconds() const { return alive_; }

  // Those that it had when it was opened, or has now.
  std::uint64_t chunks_at_opening() const { return chunks_; }
  std::uint64_t chunks_now() const;
  // False unless that chunk is of this kind.
  bool read(std::uint64_t index, format::Kind kind, StoredChunk& chunk);

  void count_damaged_record() { ++damaged_records_; }
  void warn(const std::string& trouble);
  std::vector<std::string> warnings() const;

 private:
  std::size_t read_at(std::uint64_t offset, void* to, std::size_t bytes) const;
  std::uint64_t size() const;
  void choose_identity(const format::Header& header, std::size_t bytes);
  void read_gauges(const format::Gauges& gauges, bool is_locked);
  bool seems_alive() const;
  std::vector<format::Record> copy_chunk(std::uint64_t index) const;

  Descriptor file_;
  format::Identity identity_{};
  Process process_;
  std::int64_t alive_ = 0;
  std::uint64_t chunks_ = 0;
  std::uint64_t damaged_records_ = 0;
  std::uint64_t damaged_chunks_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace fanfold::trace
