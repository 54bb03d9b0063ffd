#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "pool/nodes/nodes.h"

namespace fanfold::pool {

// What a node keeps of a launch, in lines that are only ever appended. One that is cut short does not count.
struct LaunchRecord {
  static LaunchRecord read(const std::string& path, std::int64_t launch);

  static std::string heading(const std::string& mark, int port);
  static std::string start_line();
  static std::string end_line(const Nodes::Ended& end);

  std::string mark;  // its processes have this as FANFOLD_POOL_LAUNCH
  int port = 0;
  bool has_started = false;
  std::optional<Nodes::Ended> end;
};

}  // namespace fanfold::pool
