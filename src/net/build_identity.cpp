#include "net/build_identity.h"

#include "base/error.h"
#include "net/source_digest.h"

namespace fanfold::net {

std::string version_identity() { return FANFOLD_VERSION; }

std::string build_identity() {
  constexpr std::size_t kDigits = 12;
  return text("{} (build {})", FANFOLD_VERSION, std::string_view(source_digest()).substr(0, kDigits));
}

}  // namespace fanfold::net
