// Checks the shuffle's device code against the host, and times it. docs/gpu.md says how to run it.
#include <cstdio>
#include <exception>
#include <functional>
#include <string_view>

#include "checks.h"

namespace fanfold::gpu_check {
namespace {

// Large enough that a GPU's sorts and scans take many blocks. The quick form suits tests and compute-sanitizer.
constexpr std::size_t kRows = 30'000;
constexpr std::size_t kQuickRows = 300;
// What the shuffle hands the device at once.
constexpr std::size_t kRowsInBatch = std::size_t{1} << 15;

bool passes(const char* name, const std::function<std::string()>& check) {
  try {
    std::printf("ok      %s: %s\n", name, check().c_str());
    return true;
  } catch (const std::exception& error) {
    std::printf("FAILED  %s: %s\n", name, error.what());
    return false;
  }
}

bool check_all(Runtime& runtime, bool is_quick) {
  const std::size_t rows = is_quick ? kQuickRows : kRows;
  bool passed = passes("hashing", [&] { return check_hashes(runtime); });
  passed &= passes("partitioning", [&] { return check_partitioning(runtime, rows); });
  passed &= passes("sorting", [&] { return check_sorting(runtime, rows); });
  passed &= passes("spilling", [&] { return check_spilling(runtime); });
  passed &= passes("out of memory", [&] { return check_running_out(runtime); });
  if (!passed) return false;
  print_speeds(runtime, is_quick ? kQuickRows : std::size_t{1} << (kIsOnGpu ? 25 : 20));
  if (!is_quick) print_speeds(runtime, kRowsInBatch);
  return true;
}

}  // namespace
}  // namespace fanfold::gpu_check

int main(int count, char** words) {
  using namespace fanfold::gpu_check;
  const bool is_quick = count == 2 && words[1] == std::string_view("--quick");
  if (count > 1 && !is_quick) {
    std::fputs("usage: gpu-check [--quick]\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const auto runtime = open_runtime();
    const std::string where = kIsOnGpu ? runtime->name() : "the host. This build uses no GPU, and says nothing of one";
    std::printf("Checking on %s.\n", where.c_str());
    const bool passed = check_all(*runtime, is_quick);
    std::printf("\n%s on %s.\n", passed ? "Passed" : "FAILED", where.c_str());
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
