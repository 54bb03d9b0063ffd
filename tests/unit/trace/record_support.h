#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "fanfold/trace.h"
#include "trace/read/trace.h"
#include "trace/record/recording.h"

namespace fanfold::trace {

// A test with an empty folder, and settings that record there.
class Recording : public testing::Test {
 protected:
  Recording() {
    std::string pattern = testing::TempDir() + "fanfold-trace-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    settings.folder = pattern;
  }
  ~Recording() override {
    stop();
    std::filesystem::remove_all(settings.folder);
  }

  std::string first_file() const { return settings.folder + "/rank.0.0.fftrace"; }

  Trace stop_and_read() const {
    stop();
    Trace trace = read_trace(settings.folder);
    EXPECT_EQ(trace.warnings, std::vector<std::string>());
    return trace;
  }

  Settings settings;
};

// For a thread whose parameters count up from 0.
struct Counted {
  explicit Counted(const Thread& thread) {
    bool after_gap = false;
    for (const Event& event : thread.events) {
      if (event.kind == Event::Kind::gap) {
        after_gap = true;
        ++gaps;
        continue;
      }
      is_faithful &= after_gap ? event.parameter >= next : event.parameter == next;
      after_gap = false;
      next = event.parameter + 1;
      ++events;
    }
    is_faithful &= std::ranges::is_sorted(thread.events, {}, &Event::time);
  }

  std::int64_t events = 0;
  std::int64_t gaps = 0;
  std::int64_t next = 0;
  bool is_faithful = true;  // all in order, with a gap wherever some are missing
};

inline void count_up(const Name& name, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) name.point(i);
}

}  // namespace fanfold::trace
