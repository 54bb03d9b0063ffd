#pragma once

#include "fanfold/gang.h"
#include "net/driven_transport.h"
#include "net/gang/hosts.h"
#include "net/gang/supervisor.h"

namespace fanfold {

struct Gang::State {
  // Runs this rank's part of a job. Throws InputError if the gang is not connected.
  void run(net::Supervisor::Work work);
  [[nodiscard]] bool is_elastic() const { return options.elastic && options.transport == GangOptions::Transport::ucx; }
  // All ranks call it together, and then no longer depend on each other. Each must leave the transport itself.
  void loosen();

  GangOptions options;
  Descriptor listener;
  std::atomic<bool> takes_newcomers = false;  // who would disturb the founders' first steps
  std::unique_ptr<net::DrivenTransport> transport;
  std::optional<net::Supervisor> supervisor;
  net::Neighbours neighbours;
  std::atomic<int> jobs_begun = 0;
  std::atomic<bool> is_loose = false;
};

}  // namespace fanfold
