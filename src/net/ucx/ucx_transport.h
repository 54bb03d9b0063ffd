#pragma once

#include <atomic>
#include <memory>

#include "fanfold/gang.h"
#include "net/driven_transport.h"
#include "net/rendezvous/socket.h"

namespace fanfold::net {

// Meets the other ranks at `options.root`, where rank 0 must be listening with `listener`, and returns once all have
// come. Throws InputError if this rank is refused, and JobError at the deadline.
std::unique_ptr<DrivenTransport> connect_over_ucx(const GangOptions& options, Descriptor listener,
                                                  const std::atomic<bool>* takes_newcomers = nullptr);

// Throws JobError if it is not there.
void load_ucx();

// Joins an elastic job that is running, under a fresh rank. `build` is from net/build_identity.h. Throws InputError if
// it is refused, and JobError, with the bare cause, if the job is not there.
std::unique_ptr<DrivenTransport> join_over_ucx(GangOptions options, const std::string& build);

}  // namespace fanfold::net
