#include "base/room.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <sstream>
#include <utility>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/machine_limits.h"
#include "base/memory.h"

namespace fanfold {
namespace {

constexpr std::size_t kBytesBetweenChecks = 16 * kMiB;

// A job is known by its control, which all of its threads share.
struct ValueLimits {
  std::mutex mutex;
  std::map<const JobControl*, std::size_t> by_job;
};

ValueLimits& value_limits() {
  static ValueLimits limits;
  return limits;
}

std::optional<std::size_t> value_limit() {
  ValueLimits& limits = value_limits();
  const std::scoped_lock lock(limits.mutex);
  const auto found = limits.by_job.find(&job_control());
  return found == limits.by_job.end() ? std::nullopt : std::optional(found->second);
}

std::atomic<std::size_t> held_bytes = 0;
constinit thread_local std::size_t unchecked_bytes = 0;

struct Amount {
  std::size_t bytes;
  std::string_view of;
};

Amount find_ceiling() {
  struct sysinfo machine{};
  sysinfo(&machine);
  const std::size_t in_cgroup = machine_memory();
  Amount ceiling{(machine.totalram + machine.totalswap) * machine.mem_unit, "the machine's memory"};
  if (in_cgroup < machine.totalram * machine.mem_unit) ceiling = {in_cgroup, "the cgroup's limit"};
  // Linux does not enforce this one, but Slurm sets it.
  if (rlimit resident{}; getrlimit(RLIMIT_RSS, &resident) == 0 && resident.rlim_cur < ceiling.bytes)
    ceiling = {resident.rlim_cur, "`ulimit -m`"};
  return ceiling;
}

Amount ceiling() {
  static const Amount found = find_ceiling();
  return found;
}

// The last number on the line that starts with `name`.
std::optional<std::size_t> figure(const char* path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(name)) continue;
    std::istringstream rest(line.substr(name.size()));
    std::size_t last = 0;
    for (std::size_t number = 0; rest >> number;) last = number;
    return last;
  }
  return std::nullopt;
}

// What the machine could still give to any process. ZFS gives its cache back too, but Linux does not count on that.
std::size_t available_bytes() {
  const std::optional<std::size_t> available = figure("/proc/meminfo", "MemAvailable:");
  if (!available) return ceiling().bytes;
  return ((*available + figure("/proc/meminfo", "SwapFree:").value_or(0)) * kKiB) +
         figure("/proc/spl/kstat/zfs/arcstats", "size ").value_or(0);
}

// `held` is in large blocks, apart from the `wanted` bytes.
Amount room_left(std::size_t wanted, std::size_t held) {
  const std::size_t resident = figure("/proc/self/status", "RssAnon:").value_or(0) * kKiB;
  const std::size_t used = std::max(resident, held);
  Amount left{left_of(ceiling().bytes, used), ceiling().of};
  // A small process is not the one that the kernel would kill, however full the machine is.
  if (used + wanted > ceiling().bytes / 8) {
    const std::size_t available = left_of(available_bytes(), used - resident);
    if (available < left.bytes) left = {available, "the machine's memory"};
  }
  // For what is taken between checks, or without any.
  left.bytes = left_of(left.bytes, std::min(ceiling().bytes / 16, 512 * kMiB));
  return left;
}

void check_room(std::size_t wanted, std::size_t held) {
  if (wanted <= room_left(wanted, held).bytes) return;
  malloc_trim(0);
  const Amount left = room_left(wanted, held);
  if (wanted <= left.bytes) return;
  fail<JobError>("{} for another {}: {} is left of {}", kNotEnoughMemory, size_text(wanted), size_text(left.bytes),
                 left.of);
}

}  // namespace

ValueLimit::ValueLimit(std::size_t bytes) {
  const std::scoped_lock lock(value_limits().mutex);
  if (bytes != 0) value_limits().by_job[&job_control()] = bytes;
}

ValueLimit::~ValueLimit() {
  const std::scoped_lock lock(value_limits().mutex);
  value_limits().by_job.erase(&job_control());
}

void require_size(double bytes, FunctionRef<std::string()> what) {
  if (bytes <= kAlwaysAllowedBytes) return;
  Amount most = ceiling();
  if (const auto limit = value_limit(); limit && *limit < most.bytes) most = {*limit, "--memory"};
  if (bytes <= static_cast<double>(most.bytes)) return;
  const std::string needed = bytes < 0x1p63 ? size_text(static_cast<std::uint64_t>(bytes)) : "over 8 EiB";
  fail<JobError>("{} for {}: it needs {}, and {} is {}", kNotEnoughMemory, what(), needed, most.of,
                 size_text(most.bytes));
}

void require_room(std::size_t bytes) {
  unchecked_bytes += bytes;
  if (unchecked_bytes >= kBytesBetweenChecks) check_room(std::exchange(unchecked_bytes, 0), held_bytes);
}

void hold_room(std::size_t bytes) {
  const std::size_t held_before = held_bytes.fetch_add(bytes);
  try {
    check_room(bytes, held_before);
  } catch (...) {
    release_room(bytes);
    throw;
  }
}

void release_room(std::size_t bytes) noexcept { held_bytes -= bytes; }

}  // namespace fanfold
