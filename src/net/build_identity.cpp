#include "net/build_identity.h"

#include "base/build_id.h"
#include "base/error.h"

namespace fanfold::net {

std::string version_identity() { return FANFOLD_VERSION; }

std::string build_identity() {
  constexpr std::size_t kDigits = 12;
  return text("{} (build {})", FANFOLD_VERSION, build_id().substr(0, kDigits));
}

}  // namespace fanfold::net
