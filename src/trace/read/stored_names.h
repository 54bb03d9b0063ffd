#pragma once

#include <cstdint>
#include <map>

#include "trace/read/stored_file.h"
#include "trace/read/trace.h"

namespace fanfold::trace {

// By the file's own ids.
struct StoredNames {
  std::map<std::uint32_t, EventName> events;
  std::map<std::uint32_t, std::string> roles;
};

// Call it after reading the events: a name is in the file before any event that has it.
StoredNames read_names(StoredFile& file);

}  // namespace fanfold::trace
