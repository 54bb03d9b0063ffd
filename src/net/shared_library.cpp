#include "net/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <exception>
#include <filesystem>

#include "base/error.h"

namespace fanfold::net {
namespace {

// The program's own search path does not count when a sanitizer stands in for dlopen, or in a module of another
// program.
std::string beside_runtime(const char* file) {
  Dl_info runtime{};
  if (dladdr(reinterpret_cast<void*>(&std::uncaught_exceptions), &runtime) == 0) return file;
  return std::filesystem::path(runtime.dli_fname).replace_filename(file);
}

}  // namespace

SharedLibrary::SharedLibrary(std::string product, const char* file, const char* variable)
    : product_(std::move(product)) {
  // Plug-ins of both libraries expect their symbols to be global.
  constexpr int kMode = RTLD_LAZY | RTLD_GLOBAL;
  const char* chosen = std::getenv(variable);
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  handle_ = dlopen(is_chosen ? chosen : file, kMode);
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
  if (!is_chosen) handle_ = dlopen(beside_runtime(file).c_str(), kMode);
  if (handle_ != nullptr) return;
  fail<JobError>("cannot load {}: {}; install it, or set {} to the path of {}", product_, cause, variable, file);
}

void* SharedLibrary::address_of(const char* symbol) const {
  // A program that links the library has its own copies of the variables, and those are the ones in use.
  if (dlsym(handle_, symbol) == nullptr) {
    fail<JobError>("the library loaded as {} has no `{}`, so it is too old or something else", product_, symbol);
  }
  return dlsym(RTLD_DEFAULT, symbol);
}

}  // namespace fanfold::net
