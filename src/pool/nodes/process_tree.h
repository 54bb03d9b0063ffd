#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace fanfold::pool {

// Its number may be used again, but not together with its time of birth.
struct Process {
  // Does nothing if it has gone.
  void signal(int number) const;

  pid_t id = 0;
  std::uint64_t birth = 0;
  pid_t parent = 0;
  pid_t group = 0;
};

// Parents come before their children.
std::vector<Process> descendants();
// Those that were executed with this NAME=VALUE, as far as the caller may see.
std::vector<Process> processes_with_variable(const std::string& entry);
// For a subreaper. Returns once it has no child left.
void kill_descendants();

}  // namespace fanfold::pool
