#include "pool/nodes/machine.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "base/machine_limits.h"
#include "pool/nodes/system.h"

namespace fanfold::pool {
namespace {

constexpr const char* kVisibleGpus = "CUDA_VISIBLE_DEVICES";

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, 16> set{};
  sched_getaffinity(0, sizeof set, set.data());
  std::vector<int> cpus;
  for (int cpu = 0; cpu < std::ssize(set) * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(cpu);
  }
  return cpus;
}

// As for CUDA, the list ends at the first entry that names no device, such as -1.
std::vector<std::string> gpus_listed(const std::string& list) {
  std::vector<std::string> gpus;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    const bool is_number = !entry.empty() && entry.find_first_not_of("0123456789") == std::string::npos;
    if (!is_number && !entry.starts_with("GPU-") && !entry.starts_with("MIG-")) break;
    gpus.push_back(entry);
  }
  return gpus;
}

}  // namespace

Machine::Machine(const sched::Resources& offered) : cpus_(allowed_cpus()) {
  const char* visible = std::getenv(kVisibleGpus);
  if (visible != nullptr) gpus_ = gpus_listed(visible);
  capacity_ = offered;
  const double cpus = std::min(static_cast<double>(cpus_.size()), cgroup_cpus());
  capacity_.emplace(sched::kCpu, static_cast<std::int64_t>(1000 * cpus));
  capacity_.emplace(sched::kMemory, machine_memory());
  const std::int64_t found = visible != nullptr ? std::ssize(gpus_) : std::ssize(numbers_in("/dev", "nvidia"));
  if (found > 0) capacity_.emplace(sched::kGpu, found);
  if (!gpus_.empty() && capacity_[sched::kGpu] > found)
    fail<InputError>("cannot offer {} GPUs, because {} names only {}", capacity_[sched::kGpu], kVisibleGpus, found);
}

void Machine::assign(Launch& launch) const {
  // More may be offered than there are.
  for (int& cpu : launch.cpus) cpu = cpus_.at(cpu % cpus_.size());
  std::string visible;
  for (const int gpu : launch.gpus)
    visible += (visible.empty() ? "" : ",") + (gpu < std::ssize(gpus_) ? gpus_[gpu] : std::to_string(gpu));
  launch.environment[kVisibleGpus] = visible;
  const auto amount = [&](const char* name) { return launch.request.contains(name) ? launch.request.at(name) : 0; };
  launch.environment["FANFOLD_POOL_CPUS"] = std::to_string((amount(sched::kCpu) + 999) / 1000);
  launch.environment["FANFOLD_POOL_MEMORY"] = std::to_string(amount(sched::kMemory));
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name[0] != '\0' ? name.data() : "localhost";
}

std::string network_of(const std::string& address) {
  const addrinfo wanted{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (address == "::1") return "";
  if (getaddrinfo(address.c_str(), nullptr, &wanted, &found) != 0) return "all";
  const auto number_of = [](const sockaddr* one) { return reinterpret_cast<const sockaddr_in*>(one)->sin_addr.s_addr; };
  const in_addr_t own = number_of(found->ai_addr);
  freeaddrinfo(found);
  if (ntohl(own) >> 24U == IN_LOOPBACKNET) return "";
  std::string device = "all";
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return device;
  for (const ifaddrs* one = all; one != nullptr; one = one->ifa_next) {
    if (one->ifa_addr != nullptr && one->ifa_addr->sa_family == AF_INET && number_of(one->ifa_addr) == own)
      device = one->ifa_name;
  }
  freeifaddrs(all);
  return device.substr(0, device.find(':'));  // eth0:1 is a second address of eth0
}

}  // namespace fanfold::pool
