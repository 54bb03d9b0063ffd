#include "table/write/stamp.h"

#include <sys/xattr.h>

#include <sstream>

#include "base/error.h"

namespace fanfold::table {
namespace {

constexpr const char* kAttribute = "user.fanfold.job";
constexpr int kVersion = 1;

}  // namespace

std::optional<Stamp> Stamp::of(const std::string& path) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 10;
  std::string value(kMostBytes, '\0');
  const ssize_t size = getxattr(path.c_str(), kAttribute, value.data(), value.size());
  if (size < 0) return std::nullopt;
  value.resize(size);
  std::istringstream fields(value);
  int version = 0;
  Stamp stamp;
  fields >> version >> stamp.facts_digest >> stamp.bytes;
  if (fields.get() != '\n' || version != kVersion) return std::nullopt;
  stamp.summary = value.substr(value.find('\n') + 1);
  return stamp;
}

void Stamp::put_on(int descriptor) const {
  const std::string value = text("{} {} {}\n{}", kVersion, facts_digest, bytes, summary);
  fsetxattr(descriptor, kAttribute, value.data(), value.size(), 0);
}

}  // namespace fanfold::table
