#pragma once

#include "fanfold/gang.h"
#include "net/driven_transport.h"
#include "net/gang/hosts.h"
#include "net/gang/supervisor.h"

namespace fanfold {

struct Gang::State {
  // Runs this rank's part of a job. Throws InputError if the gang is not connected.
  void run(net::Supervisor::Work work);

  GangOptions options;
  Descriptor listener;
  std::unique_ptr<net::DrivenTransport> transport;
  std::optional<net::Supervisor> supervisor;
  net::Neighbours neighbours;
  std::atomic<int> jobs_begun = 0;
};

}  // namespace fanfold
