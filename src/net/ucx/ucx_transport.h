#pragma once

#include <memory>

#include "fanfold/gang.h"
#include "net/driven_transport.h"
#include "net/rendezvous/socket.h"

namespace fanfold::net {

// Meets the other ranks at `options.root`, where rank 0 must be listening with `listener`, and returns once all have
// come. Throws InputError if this rank is refused, and JobError at the deadline.
std::unique_ptr<DrivenTransport> connect_over_ucx(const GangOptions& options, Descriptor listener);

}  // namespace fanfold::net
