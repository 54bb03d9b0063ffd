#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fanfold::trace {

// Since the shared zero, on the clock of rank 0's host.
using Nanoseconds = std::int64_t;

// Text from a file is valid UTF-8, but may hold any character.
struct EventName {
  std::string text;
  std::string unit;
  bool is_waiting = false;
  bool is_matched = false;
};

struct Event {
  // A gap stands where events of this thread were lost, and has no name.
  enum class Kind : std::uint8_t { begin, end, point, counter, gap };

  Nanoseconds time;
  std::int64_t parameter;
  std::uint32_t name;  // in Trace::names
  Kind kind;
};

struct Thread {
  std::int64_t id = 0;  // the system's
  std::string role;
  std::vector<Event> events;  // in order of time
};

struct Process {
  enum class State : std::uint8_t { ended, running, died };

  std::string file;
  std::string role;
  std::string host;
  int rank = 0;
  int restart = 0;
  std::int64_t pid = 0;
  State state = State::ended;
  int exit_status = 0;  // if it ended
  Nanoseconds began = 0;
  Nanoseconds last_seen = 0;  // its end, or its latest sign of life; no event is later
  Nanoseconds clock_offset = 0;
  std::uint64_t dropped = 0;
  std::vector<Thread> threads;
};

struct Trace {
  std::int64_t zero = 0;           // in Unix nanoseconds
  std::vector<EventName> names;    // of all processes, each text once
  std::vector<Process> processes;  // by role, rank and restart
  std::vector<std::string> warnings;
};

// Reads a folder of trace files, or one file, which may still be growing. Damage gives a warning and whatever can be
// read. Throws InputError if there is no trace at all.
Trace read_trace(const std::string& path);

}  // namespace fanfold::trace
