#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace fanfold::pool {

// The interpreter and the words that run fanfold._pool. Throws InputError if no Python has both Ray and fanfold.
std::vector<std::string> find_bridge_command();
// The program that the nodes run as their agent.
std::string agent_program();

// A process that dies with this one, and has a socket for its standard input.
class PythonChild {
 public:
  // Throws JobError.
  explicit PythonChild(const std::vector<std::string>& command);
  PythonChild(const PythonChild&) = delete;
  PythonChild& operator=(const PythonChild&) = delete;
  ~PythonChild();

  [[nodiscard]] const Descriptor& socket() const { return socket_; }
  // Returns the status of waitpid.
  int wait();

 private:
  Descriptor socket_;
  pid_t id_ = 0;
};

}  // namespace fanfold::pool
