// Only in libfanfold_trace: switches it on when it is loaded, which is before any code that links it runs.
#include <cstdlib>
#include <exception>

#include "trace/record/recording.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

[[gnu::constructor]] void start_from_environment() {
  const char* folder = secure_getenv("FANFOLD_TRACE");
  if (folder == nullptr || *folder == '\0') return;
  try {
    start(Settings::from_environment());
    on_exit([](int status, void* /*unused*/) { stop(status & 0xff); }, nullptr);
  } catch (const std::exception& error) {
    warn({error.what(), "; nothing is recorded"});
  }
}

}  // namespace
}  // namespace fanfold::trace
