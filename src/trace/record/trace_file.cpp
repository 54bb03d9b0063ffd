#include "trace/record/trace_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

using format::Gauge;
using format::kChunkBytes;
using format::kHeaderBytes;

void set(Gauge& gauge, std::int64_t value) {
  std::atomic_ref(gauge).store(format::gauge(value), std::memory_order_release);
}

template <class Change>
void update(Gauge& gauge, Change change) {
  const std::atomic_ref shared(gauge);
  Gauge old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, format::gauge(change(format::value_of(old).value_or(0))))) {
  }
}

void raise_to(Gauge& gauge, std::int64_t value) {
  update(gauge, [&](std::int64_t old) { return std::max(old, value); });
}

template <std::size_t Size>
void fill(std::array<char, Size>& field, std::string_view text) {
  shortened(text, Size - 1).copy(field.data(), Size - 1);
}

// Unlike strerror, this is safe in a signal handler.
std::string_view why_no_room(int error) {
  switch (error) {
    case ENOSPC: return "the disk is full";
    case EDQUOT: return "the disk quota is used up";
    case EFBIG: return "the limit on the size of files is reached";
    case EBADF: return "the program closed its descriptor";
    default: return "the file system refused";
  }
}

}  // namespace

TraceFile* TraceFile::create(const Settings& settings) {
  static TraceFile* latest = nullptr;
  make_folder(settings.folder);
  auto* file = new TraceFile(settings, create_file(settings));
  file->earlier_ = std::exchange(latest, file);
  return file;
}

TraceFile::TraceFile(const Settings& settings, const NewFile& file)
    : map_(file.descriptor, std::clamp(settings.most_bytes, Settings::kLeastBytes, Settings::kMostBytes)) {
  int error = map_.data() == nullptr ? errno : map_.reserve(0, kHeaderBytes);
  if (error == 0) {
    most_chunks_ = (map_.size() - kHeaderBytes) / kChunkBytes;
    // Not from the heap, since the last to let go may be a signal handler.
    void* table = mmap(nullptr, table_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED) error = errno;
    retired_at_ = static_cast<std::uint64_t*>(table);
  }
  if (error != 0) {
    map_.release();
    map_.unmap();
    unlink(file.path.c_str());
    throw std::system_error(error, std::generic_category(), "cannot record a trace in " + file.path);
  }
  path_ = present_path_ = file.path;
  folder_ = settings.folder;
  write_header(settings, file);
}

void TraceFile::write_header(const Settings& settings, const NewFile& file) {
  struct flock whole{};
  whole.l_type = F_WRLCK;
  identity_.is_locked = fcntl(file.descriptor, F_OFD_SETLK, &whole) == 0 ? 1 : 0;
  identity_.magic = format::kMagic;
  identity_.version = format::kVersion;
  identity_.rank = settings.rank;
  identity_.restart = file.restart;
  identity_.pid = getpid();
  const std::int64_t folder_zero = shared_zero(settings.folder, settings.zero.value_or(now(CLOCK_REALTIME)));
  identity_.zero = settings.zero.value_or(folder_zero);
  // Of a few tries, the one that was least interrupted ties the two clocks together.
  for (std::int64_t attempt = 0, shortest = INT64_MAX; attempt < 3; ++attempt) {
    const std::int64_t before = now(CLOCK_MONOTONIC);
    const std::int64_t wall = now(CLOCK_REALTIME);
    const std::int64_t after = now(CLOCK_MONOTONIC);
    if (after - before >= shortest) continue;
    shortest = after - before;
    identity_.began = wall;
    identity_.began_monotonic = before + shortest / 2;
  }
  fill(identity_.role, settings.role);
  gethostname(identity_.host.data(), identity_.host.size() - 1);
  fill(identity_.boot, boot_id());
  identity_.check = identity_.expected_check();

  const Gauge none = format::gauge(0);
  header().gauges = {format::gauge(format::kNotEnded), none, format::gauge(-1), none, none, none};
  std::atomic_signal_fence(std::memory_order_release);
  header().identity = identity_;
  header().spare = identity_;
}

void TraceFile::rename(const char* role, int rank) {
  format::Identity renamed = header().spare;
  if (renamed.rank == rank && std::string_view(renamed.role.data()) == role) return;
  const NewFile place = create_file({.folder = folder_, .role = role, .rank = rank});
  close(place.descriptor);
  if (std::rename(present_path_.c_str(), place.path.c_str()) != 0) {
    const int cause = errno;
    unlink(place.path.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot rename " + present_path_);
  }
  present_path_ = place.path;
  renamed.role = {};
  fill(renamed.role, role);
  renamed.rank = rank;
  renamed.restart = place.restart;
  renamed.check = renamed.expected_check();
  // A kill finds at least one copy whole.
  header().spare = renamed;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  header().identity = renamed;
}

format::Record* TraceFile::records(std::uint64_t index) const {
  return reinterpret_cast<format::Record*>(map_.data() + kHeaderBytes + index * kChunkBytes);
}

std::size_t TraceFile::table_bytes() const { return (map_.size() / kChunkBytes + 1) * sizeof(std::uint64_t); }

bool TraceFile::hold() noexcept {
  int holders = holders_.load();
  while (holders > 0 && !holders_.compare_exchange_weak(holders, holders + 1)) {
  }
  return holders > 0;
}

void TraceFile::let_go() noexcept {
  if (--holders_ > 0) return;
  map_.unmap();
  munmap(retired_at_, table_bytes());
}

template <class Action>
void TraceFile::with_gauges(Action action) noexcept {
  if (!hold()) return;
  action(header().gauges);
  let_go();
}

Chunk TraceFile::claim() noexcept {
  Chunk chunk{.ticket = ++tickets_};
  if (!has_ended_ && (grow(chunk) || recycle(chunk))) chunk.records = records(chunk.index);
  return chunk;
}

bool TraceFile::grow(Chunk& chunk) noexcept {
  chunk.index = next_chunk_++;
  std::uint64_t most = most_chunks_;
  if (chunk.index >= most) return false;
  const int error = map_.reserve(kHeaderBytes + chunk.index * kChunkBytes, kChunkBytes);
  if (error == 0) {
    raise_to(header().gauges.chunks, static_cast<std::int64_t>(chunk.index + 1));
    return true;
  }
  while (chunk.index < most && !most_chunks_.compare_exchange_weak(most, chunk.index)) {
  }
  if (!has_ended_ && !has_warned_of_room_.exchange(true)) {
    warn({path_, " cannot grow, since ", why_no_room(error), "; events will be dropped"});
  }
  return false;
}

bool TraceFile::recycle(Chunk& chunk) noexcept {
  const std::uint64_t most = most_chunks_;
  const std::uint64_t kept = most / 2;
  const std::uint64_t ring = most - kept;
  // The first round spares what was filled lately, such as the chunk that a slow thread has just left.
  for (std::uint64_t step = 0; step < 2 * ring; ++step) {
    chunk.index = kept + (step < ring ? recycling_hand_++ : step) % ring;
    const std::atomic_ref retired_at(retired_at_[chunk.index]);
    std::uint64_t when = retired_at.load();
    const bool is_recent = step < ring && when + ring / 2 > chunk.ticket;
    if (when == 0 || is_recent || !retired_at.compare_exchange_strong(when, 0)) continue;
    // Readers skip a chunk whose first record says that it is being cleared.
    format::Record* first = records(chunk.index);
    std::atomic_ref(first->seal).store(format::kClearing, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    std::memset(first + 1, 0, kChunkBytes - sizeof(format::Record));
    return true;
  }
  return false;
}

void TraceFile::retire(const Chunk& chunk) noexcept { std::atomic_ref(retired_at_[chunk.index]).store(tickets_); }

void TraceFile::count_unplaced() noexcept {
  with_gauges([](format::Gauges& gauges) { update(gauges.unplaced, [](std::int64_t old) { return old + 1; }); });
}

std::int64_t TraceFile::microseconds_since_began() const noexcept {
  return (now(CLOCK_MONOTONIC) - identity_.began_monotonic) / 1000;
}

void TraceFile::beat() noexcept {
  with_gauges([&](format::Gauges& gauges) { raise_to(gauges.alive, microseconds_since_began()); });
}

void TraceFile::sync() noexcept {
  const std::int64_t time = microseconds_since_began();
  beat();
  const int error = map_.sync();
  if (error != 0) {
    if (!has_ended_ && !has_warned_of_sync_.exchange(true)) warn({path_, " cannot be synced: ", why_no_room(error)});
    return;
  }
  if (!is_name_synced_) {
    const int folder = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
      fsync(folder);
      close(folder);
    }
    is_name_synced_ = true;
  }
  with_gauges([&](format::Gauges& gauges) { raise_to(gauges.synced, time); });
}

void TraceFile::set_clock_offset(std::int64_t nanoseconds) noexcept {
  constexpr std::int64_t kMost = (std::int64_t{1} << 55) - 1;
  clock_offset_ = std::clamp(nanoseconds, -kMost, kMost);
  with_gauges([&](format::Gauges& gauges) { set(gauges.clock_offset, clock_offset_); });
}

double TraceFile::seconds_since_zero() const noexcept {
  const std::int64_t wall = identity_.began + (now(CLOCK_MONOTONIC) - identity_.began_monotonic) + clock_offset_;
  return (static_cast<double>(wall) - static_cast<double>(identity_.zero)) / kSecond;
}

void TraceFile::end(int exit_status) noexcept {
  has_ended_ = true;
  beat();
  set(header().gauges.exit_status, exit_status);
  map_.release();
  let_go();
}

}  // namespace fanfold::trace
