#include "net/ucx/library.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string_view>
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

// The MPI of a program that links libfanfold_ensemble may have loaded UCX already. Some settings then come too late,
// and UCX would warn of them on standard output.
void excuse_late_settings() {
  void* library = dlopen("libucs.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  if (void* set = dlsym(library, "ucs_global_opts_set_value")) {
    reinterpret_cast<ucs_status_t (*)(const char*, const char*)>(set)("WARN_UNUSED_ENV_VARS", "n");
  }
  dlclose(library);
}

Ucx load() {
  excuse_late_settings();
  if (wants_cuda()) {
    setenv("UCX_MODULES", "^rocm", /*overwrite=*/0);
    setenv("UCX_MEMTYPE_CACHE", "n", /*overwrite=*/0);  // which needs patched allocators; every call names the type
  }
  for (const auto& [name, value] : kSettings) setenv(name, value, /*overwrite=*/0);
  return {};
}

}  // namespace

bool wants_cuda() {
  const char* device = std::getenv("FANFOLD_DEVICE");
  return device != nullptr && std::string_view(device) == "cuda";
}

const Ucx& ucx() {
  static const Ucx loaded = load();
  return loaded;
}

}  // namespace fanfold::net
