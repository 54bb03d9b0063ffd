#pragma once

#include <memory>

#include "fanfold/gang.h"
#include "net/driven_transport.h"

namespace fanfold::net {

// The ranks of MPI's world. Unless the program has started MPI, this does, and leaving ends it for good. Throws
// InputError if the world is not what `options` expect.
std::unique_ptr<DrivenTransport> connect_over_mpi(const GangOptions& options);

}  // namespace fanfold::net
