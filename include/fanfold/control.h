#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace [[gnu::visibility("default")]] fanfold {

// How a program that hosts a job follows it and stops it. The job calls these functions on any of its threads, but
// never two at once, and they must not throw.
struct JobControl {
  // Once it is set, the job soon throws Cancelled. Its output is then as after any other JobError.
  const std::atomic<bool>* stop = nullptr;
  // Takes the place of the bar on standard error. Called as a phase begins and ends, and a few times a second between.
  std::function<void(std::string_view phase, std::int64_t done, std::int64_t total)> progress;
  // Takes the lines that would go to standard error, such as what groups print. Warnings are then only in the report.
  std::function<void(std::string_view line)> print;
};

}  // namespace fanfold
