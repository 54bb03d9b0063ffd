#pragma once

#include <string>
#include <vector>

#include "pool/nodes/nodes.h"

namespace fanfold::pool {

// What this process finds that it may hand out.
class Machine {
 public:
  // `offered` replaces the amounts that it names. Throws InputError if it has more GPUs than CUDA_VISIBLE_DEVICES.
  explicit Machine(const sched::Resources& offered);

  [[nodiscard]] const sched::Resources& capacity() const { return capacity_; }
  // Gives the launch the system's numbers for its CPUs, and the variables that tell it of its share.
  void assign(Launch& launch) const;

 private:
  std::vector<int> cpus_;
  std::vector<std::string> gpus_;  // empty where they are simply numbered
  sched::Resources capacity_;
};

std::string host_name();
// What FANFOLD_NETWORK should be on the host that has this address or name.
std::string network_of(const std::string& address);

}  // namespace fanfold::pool
