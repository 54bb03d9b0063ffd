#include "net/ucx/library.h"

#include <array>
#include <cstdlib>
#include <utility>

namespace fanfold::net {
namespace {

// Some of these are read as the library loads.
constexpr auto kSettings = std::to_array<std::pair<const char*, const char*>>({
    // Leave the process as it is: no signal handlers, patched allocators or monitoring thread.
    {"UCX_DEBUG_SIGNO", "0"},
    {"UCX_HANDLE_ERRORS", "none"},
    {"UCX_MEM_EVENTS", "no"},
    {"UCX_VFS_ENABLE", "n"},
    {"UCX_MODULES", "^cuda,rocm"},
    // Standard output may carry a table, and failures are reported by the job.
    {"UCX_LOG_FILE", "stderr"},
    {"UCX_LOG_LEVEL", "fatal"},
    // Without these, endpoints that report failures would use neither shared memory nor single copies.
    {"UCX_MM_ERROR_HANDLING", "y"},
    {"UCX_CMA_MEMORY_INVALIDATE", "y"},
    // Notice a dead host within seconds, and never block on one.
    {"UCX_KEEPALIVE_INTERVAL", "2s"},
    {"UCX_TCP_KEEPIDLE", "2s"},
    {"UCX_TCP_KEEPINTVL", "1s"},
    {"UCX_TCP_KEEPCNT", "4"},
    {"UCX_TCP_CONN_NB", "y"},
});

Ucx load() {
  for (const auto& [name, value] : kSettings) setenv(name, value, /*overwrite=*/0);
  return {};
}

}  // namespace

const Ucx& ucx() {
  static const Ucx loaded = load();
  return loaded;
}

}  // namespace fanfold::net
