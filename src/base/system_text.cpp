#include "base/system_text.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace fanfold {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace fanfold
