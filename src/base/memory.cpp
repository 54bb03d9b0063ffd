#include "base/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>
#include <optional>

#include "base/cgroup.h"
#include "base/error.h"
#include "base/machine_limits.h"

namespace fanfold {
namespace {

// A lone letter is binary, as it is to Slurm and Java.
std::optional<double> bytes_in_unit(std::string_view unit) {
  std::string lower;
  for (const unsigned char letter : unit) lower += static_cast<char>(std::tolower(letter));
  if (lower.empty() || lower == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(lower.front());
  const std::string ending = lower.substr(1);
  if (power == std::string_view::npos || !(ending.empty() || ending == "b" || ending == "i" || ending == "ib")) {
    return std::nullopt;
  }
  return std::pow(ending == "b" ? 1000 : 1024, power + 1);
}

std::size_t allowed_memory() {
  std::size_t bytes = machine_memory();
  // Stacks, libraries and allocators reserve far more address space than they use.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) bytes = std::min<std::size_t>(bytes, space.rlim_cur / 4);
  return bytes;
}

}  // namespace

std::uint64_t parse_size(std::string_view size, std::string_view asker) {
  constexpr double kMostBytes = 0x1p56;
  double number = 0;
  const auto [end, error] = std::from_chars(size.begin(), size.end(), number, std::chars_format::fixed);
  std::string_view unit(end, size.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const double bytes = number * bytes_in_unit(unit).value_or(NAN);
  if (error != std::errc() || !(bytes >= 1 && bytes <= kMostBytes)) {
    fail<InputError>("{} takes a size such as 256MiB, 2G or 500MB, but was given `{}`", asker, size);
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < kKiB) return text("{} B", bytes);
  const std::size_t unit = ((std::bit_width(bytes) - 1) / 10) - 1;
  const double number = static_cast<double>(bytes) / static_cast<double>(kKiB << (10 * unit));
  return text("{:.{}f} {}", number, number < 100 && number != std::floor(number) ? 1 : 0, kUnits.at(unit));
}

std::size_t machine_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const char* file : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(folder + file) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

std::size_t default_memory_limit() { return memory_limit_within(allowed_memory()); }

std::size_t memory_limit_within(std::size_t allowed) {
  constexpr std::size_t kProgramBytes = 128 * kMiB;
  return std::max(left_of(allowed, kProgramBytes) / 4 * 3, 16 * kMiB);
}

// getrusage would count whatever the parent had before it started this program.
std::size_t peak_memory() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::size_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * kKiB;
  }
  return 0;
}

}  // namespace fanfold
