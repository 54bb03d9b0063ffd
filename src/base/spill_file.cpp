#include "base/spill_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "base/control_scope.h"
#include "base/error.h"

namespace fanfold {
namespace {

bool is_on_disk(const char* folder) {
  struct statfs found{};
  return access(folder, W_OK) == 0 && statfs(folder, &found) == 0 && found.f_type != TMPFS_MAGIC;
}

int open_unnamed(const std::string& folder) {
  constexpr mode_t kPrivate = 0600;
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kPrivate);
  if (descriptor >= 0) return descriptor;
  std::string name = folder + "/.fanfold-spill-XXXXXX";
  descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

}  // namespace

std::string spill_folder(const std::string& asked) {
  if (!asked.empty()) {
    if (access((asked + "/.").c_str(), W_OK) == 0) return asked;
    fail<InputError>("--spill-dir: cannot write in `{}`: {}", asked, std::generic_category().message(errno));
  }
  if (const char* chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen != '\0') return chosen;
  return !is_on_disk("/tmp") && is_on_disk("/var/tmp") ? "/var/tmp" : "/tmp";
}

SpillFile::SpillFile(std::string folder) : folder_(std::move(folder)), descriptor_(open_unnamed(folder_)) {
  if (descriptor_ < 0) cannot("create", errno);
}

SpillFile::~SpillFile() { close(descriptor_); }

void SpillFile::cannot(std::string_view verb, int cause) const {
  fail<JobError>(
      "cannot {} a spill file in `{}`: {}; {}", verb, folder_, std::generic_category().message(cause),
      cause == EMFILE ? "raise `ulimit -n`, or use fewer threads or ranks" : "--spill-dir chooses another folder");
}

std::uint64_t SpillFile::append(std::span<const std::string_view> pieces) {
  std::vector<iovec> all;
  std::uint64_t bytes = 0;
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) all.push_back({const_cast<char*>(piece.data()), piece.size()});
    bytes += piece.size();
  }
  const std::uint64_t start = size_.fetch_add(bytes);
  auto offset = static_cast<off_t>(start);
  for (std::span<iovec> left = all; !left.empty();) {
    const int count = static_cast<int>(std::min<std::size_t>(left.size(), IOV_MAX));
    const ssize_t written = pwritev(descriptor_, left.data(), count, offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) cannot("write", written < 0 ? errno : ENOSPC);
    offset += written;
    auto done = static_cast<std::size_t>(written);
    for (; !left.empty() && done >= left.front().iov_len; left = left.subspan(1)) done -= left.front().iov_len;
    if (done > 0) left.front() = {static_cast<char*>(left.front().iov_base) + done, left.front().iov_len - done};
  }
  return start;
}

void SpillFile::read(std::uint64_t offset, std::span<char> into) const {
  throw_if_cancelled();
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) cannot("read", count < 0 ? errno : EIO);
    offset += count;
    into = into.subspan(count);
  }
}

}  // namespace fanfold
