#pragma once

#include <string>
#include <vector>

#include "pool/client/place.h"
#include "sched/snapshot.h"

namespace fanfold::pool {

struct ServeOptions {
  Place place;
  std::vector<std::string> config_files;
  std::string ray_address;  // empty for this machine, which the next two describe
  sched::Resources offered;
  sched::Labels labels;
  double grace = 30;
  std::string trace_folder;
  bool quiet = false;
};

// Returns at SIGTERM or SIGINT, and leaves the jobs running for the next daemon to adopt.
void serve(const ServeOptions& options);

}  // namespace fanfold::pool
