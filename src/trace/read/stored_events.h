#pragma once

#include <cstdint>
#include <vector>

#include "trace/read/stored_file.h"
#include "trace/read/trace.h"

namespace fanfold::trace {

// Roles and names are the file's own ids, and times count from when its process began.
struct StoredThread {
  std::int64_t id = 0;
  std::uint32_t role = 0;
  std::vector<Event> events;
};

struct StoredEvents {
  std::vector<StoredThread> threads;  // in the order of their first events
  std::uint64_t missing = 0;          // once in the file, and since recycled or damaged
};

StoredEvents read_events(StoredFile& file);

}  // namespace fanfold::trace
