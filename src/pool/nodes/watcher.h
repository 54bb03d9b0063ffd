#pragma once

#include "base/descriptor.h"
#include "pool/nodes/nodes.h"

namespace fanfold::pool {

// A byte that is written to a watcher's FIFO.
enum class Order : char {
  stop = 's',
  // The watcher then holds the abstract socket `fanfold-root-ended-` + FANFOLD_POOL_LAUNCH, for which runners look.
  root_has_ended = 'r',
};

struct WatcherFiles {
  Descriptor orders;  // the FIFO, which has a reader for exactly as long as a watcher lives
  Descriptor record;  // see LaunchRecord
  Descriptor log;
  Descriptor port;    // only held, if there is one
  int lifeline = -1;  // if there is one, the task is killed when this pipe's other end closes
};

inline constexpr const char* kLaunchVariable = "FANFOLD_POOL_LAUNCH";

// Forks a guard, which forks the watcher, which forks the command. Both are subreapers and keep the caller's rights,
// and if either is killed the other kills the task. Returns the guard's id, or -1 with errno set.
pid_t start_watcher(const Launch& launch, const WatcherFiles& files);

}  // namespace fanfold::pool
