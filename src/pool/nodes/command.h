#pragma once

#include "pool/nodes/nodes.h"

namespace fanfold::pool {

inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;

Identity own_identity(mode_t umask);

// For a fork of the watcher: takes on the launch's rights, CPUs and folder, and executes its command. Here the launch's
// CPUs are the system's own numbers. If that fails, it says why on standard error and to `complaints`, and exits.
[[noreturn]] void become_command(const Launch& launch, pid_t watcher, int complaints);

}  // namespace fanfold::pool
