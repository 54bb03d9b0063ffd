#include "trace/record/events.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <utility>

#include "fanfold/trace.h"
#include "trace/record/cursor.h"
#include "trace/record/system.h"

int fanfold_trace_is_on = 0;

namespace fanfold::trace {
namespace {

using format::Kind;

constexpr std::size_t kMostWriters = 16384;
// A signal handler that interrupts an event has a writer of its own, and so on to this depth.
constexpr unsigned kMostDepth = 4;
// The last place of a chunk is kept for a gap.
constexpr std::uint64_t kEventsEnd = format::kChunkRecords - 1;
// Looking for a chunk when all are in use is slow.
constexpr std::uint32_t kDropsBetweenTries = 256;

// Fills one chunk after another, for one thread at a time. When that thread ends, the next carries on in the same
// chunk. The latest chunk is never recycled, so its count tells a reader exactly how many events are missing.
struct alignas(128) Writer {
  TraceFile* ready_for = nullptr;  // `file`, once the chunk has a record of the present thread
  Cursor cursor{.place = 0};
  std::uint64_t salt = 0;
  std::uint64_t placed = 0;
  TraceFile* file = nullptr;  // which it holds
  std::uint32_t drops_until_try = 0;
  bool has_dropped = false;
  std::atomic<bool> is_taken = false;
};

struct ThisThread {
  std::atomic<unsigned> depth = 0;
  std::atomic<std::uint32_t> role = 0;
  std::atomic<std::uint64_t> identity = 0;
  std::array<Writer*, kMostDepth> writers{};
};

constinit std::array<Writer, kMostWriters> all_writers;
constinit std::atomic<TraceFile*> active_file = nullptr;
constinit std::atomic<std::uint64_t> thread_serials = 0;
pthread_key_t thread_end;
bool has_thread_end = false;
// In a shared library any other model costs a call, which may allocate. This one needs static room for all of the
// library's thread-local data, which the Python module has too much of. In a program, the linker picks a faster one.
#ifdef FANFOLD_TRACE_LIBRARY
[[gnu::tls_model("initial-exec")]]
#endif
constinit thread_local ThisThread this_thread;

// Runs `action` on the writer that belongs to this depth of signal handlers. False if they are too deep.
template <class Action>
[[gnu::always_inline]] inline bool with_writer(Action action) {
  const unsigned depth = this_thread.depth.load(std::memory_order_relaxed);
  if (depth >= kMostDepth) [[unlikely]]
    return false;
  this_thread.depth.store(depth + 1, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const bool is_done = action(this_thread.writers[depth]);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.depth.store(depth, std::memory_order_relaxed);
  return is_done;
}

template <class Action>
void for_own_writers(Action action) {
  const unsigned depth = this_thread.depth.exchange(kMostDepth);
  for (Writer*& writer : this_thread.writers) {
    if (writer != nullptr) action(writer);
  }
  this_thread.depth = depth;
}

void give_back_writers(void* /*unused*/) {
  for_own_writers([](Writer*& writer) { std::exchange(writer, nullptr)->is_taken = false; });
}

Writer* take_writer() {
  for (Writer& writer : all_writers) {
    if (writer.is_taken.load(std::memory_order_relaxed) || writer.is_taken.exchange(true)) continue;
    writer.ready_for = nullptr;
    if (has_thread_end) pthread_setspecific(thread_end, &this_thread);
    return &writer;
  }
  return nullptr;
}

// The system reuses its ids, so a serial number goes with them.
std::uint64_t thread_identity() {
  std::uint64_t none = 0;
  if (this_thread.identity == none) {
    this_thread.identity.compare_exchange_strong(none, ++thread_serials << 32 | syscall(SYS_gettid));
  }
  return this_thread.identity;
}

void introduce_thread(Writer& writer) {
  const std::uint64_t ticket = writer.cursor.chunk.ticket;
  writer.cursor.append(Kind::thread, this_thread.role, writer.placed, thread_identity(), format::salt(ticket));
  writer.salt = format::salt(ticket, thread_identity());
  writer.ready_for = writer.file;
}

void mark_gap(Writer& writer) { writer.cursor.append(Kind::gap, 0, now(CLOCK_MONOTONIC), 0, writer.salt); }

bool move_to_new_chunk(Writer& writer) {
  if (writer.drops_until_try > 0) {
    --writer.drops_until_try;
    return false;
  }
  if (!writer.cursor.advance(*writer.file, Kind::event_chunk, &writer - all_writers.data())) {
    if (writer.cursor.room() > 0) mark_gap(writer);
    writer.cursor.place = format::kChunkRecords;
    writer.drops_until_try = kDropsBetweenTries;
    writer.has_dropped = true;
    return false;
  }
  return true;
}

[[gnu::always_inline]] inline void place(Writer& writer, Kind kind, std::uint32_t name, std::int64_t time,
                                         std::int64_t parameter) {
  ++writer.placed;
  writer.cursor.append(kind, name, time, parameter, writer.salt);
}

bool prepare_and_place(Writer*& writer, TraceFile* file, Kind kind, std::uint32_t name, std::int64_t parameter) {
  if (writer == nullptr) writer = take_writer();
  if (writer == nullptr) return false;
  if (writer->file != file) {
    if (!file->hold()) return false;
    if (writer->file != nullptr) writer->file->let_go();
    writer->file = file;
    writer->ready_for = nullptr;
    writer->cursor = {};
    writer->placed = writer->drops_until_try = 0;
    writer->has_dropped = false;
  }
  const Chunk before = writer->cursor.chunk;
  const bool is_full = writer->cursor.place + 1 >= kEventsEnd;
  if (is_full && !move_to_new_chunk(*writer)) return false;
  introduce_thread(*writer);
  if (std::exchange(writer->has_dropped, false)) mark_gap(*writer);
  place(*writer, kind, name, now(CLOCK_MONOTONIC), parameter);
  // Only now, so that a writer's latest event is always in the file.
  if (is_full && before.records != nullptr) file->retire(before);
  return true;
}

[[gnu::noinline]] bool place_slowly(Writer*& writer, TraceFile* file, Kind kind, std::uint32_t name,
                                    std::int64_t parameter) {
  const int before = errno;
  const bool is_placed = prepare_and_place(writer, file, kind, name, parameter);
  errno = before;
  return is_placed;
}

}  // namespace

void send_events_to(TraceFile* file) {
  [[maybe_unused]] static const bool once = has_thread_end = pthread_key_create(&thread_end, give_back_writers) == 0;
  active_file = file;
  __atomic_store_n(&fanfold_trace_is_on, file != nullptr ? 1 : 0, __ATOMIC_RELEASE);
}

TraceFile* current_file() { return active_file; }

void set_thread_role(std::uint32_t role) {
  if (this_thread.role.exchange(role) != role) for_own_writers([](Writer* writer) { writer->ready_for = nullptr; });
}

void forget_thread_id() { this_thread.identity = 0; }

}  // namespace fanfold::trace

void fanfold_trace_record(fanfold_trace_name name, fanfold_trace_kind kind, int64_t parameter) {
  using namespace fanfold::trace;
  TraceFile* file = active_file.load(std::memory_order_acquire);
  if (file == nullptr || kind < FANFOLD_TRACE_BEGIN || kind > FANFOLD_TRACE_COUNTER) [[unlikely]]
    return;
  // First, so that the processor does the rest while it waits for the clock.
  const std::int64_t time = now(CLOCK_MONOTONIC);
  const std::uint32_t id = name <= format::kIdMask ? name : 0;
  const bool is_placed = with_writer([&](Writer*& writer) {
    if (writer == nullptr || writer->ready_for != file || writer->cursor.place >= kEventsEnd) [[unlikely]] {
      return place_slowly(writer, file, static_cast<Kind>(kind), id, parameter);
    }
    place(*writer, static_cast<Kind>(kind), id, time, parameter);
    return true;
  });
  if (!is_placed) [[unlikely]]
    file->count_unplaced();
}
