#pragma once

#include <cstddef>

namespace fanfold {

// The CPU time that this process's cgroups allow, in CPUs, or infinity.
double cgroup_cpus();
// The machine's memory, or less if this process's cgroups say so.
std::size_t machine_memory();
// What default_memory_limit() is where so much is allowed.
std::size_t memory_limit_within(std::size_t allowed);

}  // namespace fanfold
