#include "trace/read/stored_events.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace fanfold::trace {
namespace {

using format::Kind;
using format::Record;

// 36 years, so that sums and differences of times cannot overflow.
constexpr std::uint64_t kLongest = std::uint64_t{1} << 60;

// What one thread wrote in one chunk, without interruption.
struct Run {
  std::uint64_t writer;
  std::uint64_t ticket;
  std::uint64_t thread;
  std::uint32_t role;
  std::uint64_t placed_before;
  std::uint64_t sound = 0;
  std::uint64_t damaged = 0;
  std::vector<Event> events;
};

Event gap_at(Nanoseconds time) { return {time, 0, 0, Event::Kind::gap}; }

// A gap has the time of the event before it, or else of the one after.
void end_with_gap(std::vector<Event>& events) {
  if (!events.empty() && events.back().kind != Event::Kind::gap) events.push_back(gap_at(events.back().time));
}

void split_into_runs(StoredFile& file, const StoredChunk& chunk, std::vector<Run>& runs) {
  const auto began = static_cast<std::uint64_t>(file.identity().began_monotonic);
  Run* run = nullptr;
  for (std::size_t place = 1; place < chunk.records.size(); ++place) {
    const Record& record = chunk.records[place];
    const Kind kind = record.kind();
    if (kind == Kind::thread && format::is_sound(record, format::salt(chunk.ticket), place)) {
      run = &runs.emplace_back(chunk.writer, chunk.ticket, record.second, record.id(), record.first);
    } else if (run != nullptr && kind >= Kind::begin && kind <= Kind::gap && record.first - began < kLongest &&
               format::is_sound(record, format::salt(chunk.ticket, run->thread), place)) {
      const auto time = static_cast<Nanoseconds>(record.first - began);
      if (run->events.empty() && run->damaged > 0) run->events.push_back(gap_at(time));
      const auto event_kind = static_cast<Event::Kind>(static_cast<int>(kind) - static_cast<int>(Kind::begin));
      run->events.push_back({time, static_cast<std::int64_t>(record.second), record.id(), event_kind});
      if (kind != Kind::gap) ++run->sound;
    } else {
      file.count_damaged_record();
      if (run == nullptr) continue;
      ++run->damaged;
      end_with_gap(run->events);
    }
  }
}

// Each run says how many events its writer had placed before it. Returns how many of them are not there.
std::uint64_t mark_gaps(std::vector<Run>& runs) {
  std::uint64_t missing = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    Run& run = runs[i];
    Run* before = i > 0 && runs[i - 1].writer == run.writer ? &runs[i - 1] : nullptr;
    if (i + 1 == runs.size() || runs[i + 1].writer != run.writer) missing += run.damaged;
    const std::uint64_t expected = before != nullptr ? before->placed_before + before->sound : 0;
    if (run.placed_before <= expected) continue;
    missing += run.placed_before - expected;
    if (before != nullptr && before->damaged == run.placed_before - expected) continue;  // marked where they were
    if (before != nullptr) end_with_gap(before->events);
    const bool is_marked = before != nullptr && before->thread == run.thread && !before->events.empty();
    if (!is_marked && !run.events.empty() && run.events.front().kind != Event::Kind::gap) {
      run.events.insert(run.events.begin(), gap_at(run.events.front().time));
    }
  }
  return missing;
}

std::vector<StoredThread> join_by_thread(std::vector<Run>& runs) {
  std::map<std::uint64_t, std::vector<Run*>> runs_of_threads;
  for (Run& run : runs) {
    if (!run.events.empty()) runs_of_threads[run.thread].push_back(&run);
  }
  std::vector<StoredThread> threads;
  for (const auto& [identity, own] : runs_of_threads) {
    const Run* latest = std::ranges::max(own, {}, [](const Run* run) { return run->events.back().time; });
    StoredThread& thread = threads.emplace_back(static_cast<std::uint32_t>(identity), latest->role);
    std::size_t size = 0;
    for (const Run* run : own) size += run->events.size();
    thread.events.reserve(size);
    for (Run* run : own) {
      const std::vector<Event> events = std::move(run->events);
      thread.events.insert(thread.events.end(), events.begin(), events.end());
    }
    // A signal handler's events come from another writer.
    if (!std::ranges::is_sorted(thread.events, {}, &Event::time)) {
      std::ranges::stable_sort(thread.events, {}, &Event::time);
    }
  }
  std::ranges::stable_sort(threads, {}, [](const StoredThread& thread) { return thread.events.front().time; });
  return threads;
}

}  // namespace

StoredEvents read_events(StoredFile& file) {
  std::vector<Run> runs;
  StoredChunk chunk;
  for (std::uint64_t index = 0; index < file.chunks_at_opening(); ++index) {
    if (file.read(index, Kind::event_chunk, chunk)) split_into_runs(file, chunk, runs);
  }
  std::ranges::stable_sort(runs, {}, [](const Run& run) { return std::tuple(run.writer, run.ticket); });
  const std::uint64_t missing = mark_gaps(runs);
  return {join_by_thread(runs), missing};
}

}  // namespace fanfold::trace
