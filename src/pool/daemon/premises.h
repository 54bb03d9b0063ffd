#pragma once

#include <string>

#include "base/descriptor.h"

// What a daemon holds for as long as it runs. All three throw InputError if they cannot have it.
namespace fanfold::pool {

// Makes the folder if need be, checks that it is the user's alone, and locks it until this process ends.
Descriptor claim_state(const std::string& folder);

class Listener {
 public:
  // It replaces the socket of a daemon that is dead, and nothing else.
  Listener(std::string path, bool is_for_all);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int descriptor() const { return socket_.number(); }

 private:
  std::string path_;
  Descriptor socket_;
};

// A descriptor that becomes readable at SIGTERM, SIGINT or SIGHUP.
int catch_stop_signals();

}  // namespace fanfold::pool
