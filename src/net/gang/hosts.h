#pragma once

#include <cstdint>
#include <string>

#include "net/collectives.h"

namespace fanfold::net {

// Where a rank runs.
struct Site {
  static Site here();

  std::string host;
  std::string cpus;  // that it may use
  std::string build;
  std::int64_t (*clock)();  // Unix nanoseconds
};

struct Neighbours {
  int on_host = 1;                // this rank included
  int on_same_cpus = 1;           // likewise
  int place_on_cpus = 0;          // among those
  std::int64_t clock_offset = 0;  // what to add to this host's clock to get that of rank 0's
};

// All ranks call it together. Throws InputError if their builds differ.
Neighbours meet_neighbours(Collectives& all, const Site& site);

}  // namespace fanfold::net
