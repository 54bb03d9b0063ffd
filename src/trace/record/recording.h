#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Turns the recorder of fanfold/trace.h on and off. This folder uses only the C and C++ runtimes, because it is also
// libfanfold_trace.
namespace fanfold::trace {

struct Settings {
  static constexpr std::uint64_t kLeastBytes = std::uint64_t{128} << 10;
  static constexpr std::uint64_t kMostBytes = std::uint64_t{64} << 30;

  // What the FANFOLD_TRACE variables and the launcher's say. A value that makes no sense is refused only by start(), so
  // that it cannot stop a job that is not traced.
  static Settings from_environment();

  std::string folder;  // made if need be; empty if nothing is to be recorded
  std::string role = "rank";
  int rank = 0;
  std::optional<std::int64_t> zero;  // in Unix nanoseconds; by default the folder's, which its first process sets
  std::optional<double> save_at;     // seconds after zero
  double sync_seconds = 10;          // 0 for never
  std::uint64_t most_bytes = std::uint64_t{256} << 20;
  std::string refusal;  // what is wrong with a variable, if anything is
};

// Throws std::runtime_error, with the cause, if the folder or a setting cannot be used. A full disk is only a warning.
// A process records into one file at a time: a second start() first stops the first. With no folder it does nothing.
void start(const Settings& settings);
// Marks the file as ended in good order. Other threads may still be recording; their later events are ignored.
void stop(int exit_status = 0);

// For a process that learns who it is only after it began to record. Trouble is a warning.
void rename(const char* role, int rank) noexcept;

// What to add to this host's clock to get that of rank 0's host.
void set_clock_offset(std::int64_t nanoseconds);

}  // namespace fanfold::trace
