#include "base/restart.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace fanfold {
namespace {

constexpr const char* kAttribute = "user.fanfold.task";

Restarts own;

std::string own_mark() { return own.task + " " + own.run; }

}  // namespace

void expect_restarts(Restarts restarts) { own = std::move(restarts); }

bool expects_restarts() { return !own.task.empty(); }

void mark_as_own(int descriptor) {
  if (expects_restarts()) fsetxattr(descriptor, kAttribute, own_mark().data(), own_mark().size(), 0);
}

void mark_as_own(const std::string& path) {
  if (expects_restarts()) setxattr(path.c_str(), kAttribute, own_mark().data(), own_mark().size(), 0);
}

bool is_from_earlier_run(const std::string& path) {
  if (!expects_restarts()) return false;
  std::array<char, 256> bytes{};
  const ssize_t size = getxattr(path.c_str(), kAttribute, bytes.data(), bytes.size());
  const std::string mark(bytes.data(), size > 0 ? size : 0);
  return mark.starts_with(own.task + " ") && mark != own_mark();
}

bool may_be_from_earlier_run(const std::string& path) {
  if (!own.is_first && getxattr(path.c_str(), kAttribute, nullptr, 0) < 0 && errno == ENOTSUP) return true;
  return is_from_earlier_run(path);
}

std::string lasting_name(const std::string& ending) {
  return expects_restarts() && access(".", W_OK) == 0 ? ".fanfold-" + own.task + ending : "";
}

}  // namespace fanfold
