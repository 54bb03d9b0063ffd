#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "trace/record/folder.h"
#include "trace/record/format.h"
#include "trace/record/mapped_file.h"
#include "trace/record/recording.h"

namespace fanfold::trace {

struct Chunk {
  format::Record* records = nullptr;
  std::uint64_t ticket = 0;
  std::uint64_t index = 0;
};

// The file of one process: its header, and the chunks that it hands to writers. After the constructor nothing takes a
// lock. The object is never destroyed, because a thread may be in the middle of an event when recording stops. Its
// memory is given back when it has ended and nothing holds it.
class TraceFile {
 public:
  // Throws std::system_error.
  static TraceFile* create(const Settings& settings);

  // A writer holds the file for as long as it has a place in it. False if it is too late.
  [[nodiscard]] bool hold() noexcept;
  void let_go() noexcept;

  // An empty chunk for the caller alone: a new one, or else one of the oldest in the later half of the file. It has no
  // records if all of those are in use.
  Chunk claim() noexcept;
  // Allows the chunk to be recycled.
  void retire(const Chunk& chunk) noexcept;
  void count_unplaced() noexcept;

  void beat() noexcept;
  void sync() noexcept;
  void set_clock_offset(std::int64_t nanoseconds) noexcept;
  double seconds_since_zero() const noexcept;

  // Gives the file the first free name for another role and rank. One thread at a time. Throws std::system_error.
  void rename(const char* role, int rank);

  void end(int exit_status) noexcept;
  void release_in_child() noexcept { map_.release_in_child(); }

 private:
  TraceFile(const Settings& settings, const NewFile& file);

  format::Header& header() const { return *reinterpret_cast<format::Header*>(map_.data()); }
  template <class Action>
  void with_gauges(Action action) noexcept;
  format::Record* records(std::uint64_t index) const;
  std::size_t table_bytes() const;
  std::int64_t microseconds_since_began() const noexcept;
  void write_header(const Settings& settings, const NewFile& file);
  bool grow(Chunk& chunk) noexcept;
  bool recycle(Chunk& chunk) noexcept;

  MappedFile map_;
  std::string path_;
  std::string present_path_;  // differs once it is renamed, since any thread may read the first for a warning
  std::string folder_;
  format::Identity identity_{};
  std::uint64_t* retired_at_ = nullptr;  // for each chunk, the ticket of that moment, or 0 while it is in use
  TraceFile* earlier_ = nullptr;         // keeps the files of this process reachable, for leak checkers
  std::atomic<std::uint64_t> most_chunks_ = 0;
  std::atomic<std::uint64_t> next_chunk_ = 0;
  std::atomic<std::uint64_t> tickets_ = 0;
  std::atomic<std::uint64_t> recycling_hand_ = 0;
  std::atomic<std::int64_t> clock_offset_ = 0;
  std::atomic<int> holders_ = 1;  // the recording itself is the first
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> has_warned_of_room_ = false;
  std::atomic<bool> has_warned_of_sync_ = false;
  std::atomic<bool> is_name_synced_ = false;
};

}  // namespace fanfold::trace
