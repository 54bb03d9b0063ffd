#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sample.h"
#include "shuffle/device/runtime.h"

namespace fanfold::gpu_check {

// system_cuda.cpp or system_host.cpp defines these two, whichever is linked.
extern const bool kIsOnGpu;
std::unique_ptr<Runtime> open_runtime();

// Each throws at the first thing that is wrong, and otherwise returns what it has found right.
std::string check_hashes(Runtime& runtime);
std::string check_partitioning(Runtime& runtime, std::size_t rows);
std::string check_sorting(Runtime& runtime, std::size_t rows);
std::string check_spilling(Runtime& runtime);
std::string check_running_out(Runtime& runtime);

void print_speeds(Runtime& runtime, std::size_t rows);

inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

inline void require_same(std::string_view found, std::string_view expected, const std::string& what) {
  std::size_t at = 0;
  while (at < found.size() && at < expected.size() && found[at] == expected[at]) ++at;
  require(found == expected, what + ": differs from the host's result at byte " + std::to_string(at) + " of " +
                                 std::to_string(expected.size()));
}

}  // namespace fanfold::gpu_check
