#include "cli/front/engine.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/printable.h"

namespace fanfold::cli {

int become_engine(char** words) {
  std::error_code unknown;
  // Unlike /proc/self/exe, this is there in the barest container.
  const auto* own = reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  const auto engine = std::filesystem::canonical(own, unknown).replace_filename("fanfold-engine");
  if (!unknown) execv(engine.c_str(), words);
  const int cause = unknown ? unknown.value() : errno;
#ifdef FANFOLD_BUILT_ENGINE
  // For a lone copy of build/bin/fanfold.
  if (cause == ENOENT) execv(FANFOLD_BUILT_ENGINE, words);
#endif
  std::fprintf(stderr, "fanfold: error: cannot start `%s`, which belongs beside `fanfold`: %s\n",
               printable(engine.native()).c_str(), std::strerror(cause));
  return 1;
}

}  // namespace fanfold::cli
