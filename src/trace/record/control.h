#pragma once

#include <cstdint>

// recording.h as libfanfold_trace exports it to libfanfold_ensemble, so that a process which has both has one recorder.
// The two have different C++ runtimes, so only plain values pass. It is no public API.
namespace fanfold::trace {

struct PlainSettings {
  const char* folder;
  const char* role;
  int rank;
  const std::int64_t* zero;  // may be null
  const double* save_at;     // likewise
  double sync_seconds;
  std::uint64_t most_bytes;
};

struct Control {
  // Null, or else why it could not, until this thread's next call.
  const char* (*start)(const PlainSettings& settings) noexcept;
  void (*stop)(int exit_status);
  void (*rename)(const char* role, int rank);
  void (*set_clock_offset)(std::int64_t nanoseconds);
};

}  // namespace fanfold::trace

extern "C" [[gnu::visibility("default")]] const fanfold::trace::Control* fanfold_trace_control();
