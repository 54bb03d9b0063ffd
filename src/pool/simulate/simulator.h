#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "pool/volcano/documents.h"
#include "sched/scheduler.h"

namespace fanfold::pool::simulate {

// Virtual time is in whole microseconds, so that events which should coincide do.
using Time = std::int64_t;
inline constexpr Time kSecond = 1'000'000;

// By resource: its units in sched::Resources, times seconds.
using Usage = std::map<std::string, double, std::less<>>;

struct Event {
  enum class Kind : std::uint8_t { start, evict, finish };

  Time time;
  Kind kind;
  std::string_view job;
  std::string_view task;
  std::string_view node;
};

struct JobOutcome {
  enum class Fate : std::uint8_t { waiting, running, finished, refused };

  std::string name;
  std::string queue;
  std::int64_t priority = 0;
  Fate fate = Fate::waiting;
  std::string reason;  // why it is waiting or was refused
  Time arrival = 0;
  std::optional<Time> first_start;
  std::optional<Time> finish;
  Time waited = 0;  // with nothing running, before its first start and after each stop
  std::int64_t evictions = 0;
  std::int64_t stops = 0;
  Usage lost;
  std::map<std::string, std::int64_t> evicted_for;  // how many tasks, by the job that got their room
};

struct Outcome {
  std::vector<JobOutcome> jobs;  // by arrival, then name
  Time begin = 0;                // the first arrival
  Time end = 0;                  // the last event
  std::int64_t nodes = 0;
  Usage offered;
  Usage held;
};

using Policy = FunctionRef<sched::Decisions(const sched::Snapshot&)>;

// Runs the jobs until nothing more can happen, with a cycle of `policy` whenever something has changed. `config` only
// says why jobs wait or never fit. Throws JobError if the policy goes on evicting with no end in sight.
Outcome run(volcano::Documents documents, const sched::Config& config, Policy policy,
            FunctionRef<void(const Event&)> observe);

}  // namespace fanfold::pool::simulate
