#pragma once

#include <memory>

#include "trace/record/recording.h"
#include "trace/record/trace_file.h"

namespace fanfold::trace {

// A thread that shows that the process is alive, and syncs its file when the settings say.
class Saver {
 public:
  Saver(TraceFile& file, const Settings& settings);
  // Does not wait for the thread, which may be in a long sync.
  ~Saver();
  Saver(const Saver&) = delete;
  Saver& operator=(const Saver&) = delete;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace fanfold::trace
