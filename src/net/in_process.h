#pragma once

#include "base/function_ref.h"
#include "net/mailbox.h"

namespace fanfold::net {

// Runs `job` as each of `ranks` ranks, which divide the threads of the enclosing run_with_threads. One that throws is
// lost to the others. Once all have ended, the first exception is rethrown.
void run_in_process(int ranks, FunctionRef<void(MailboxTransport&)> job);

}  // namespace fanfold::net
