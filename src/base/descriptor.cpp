#include "base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace fanfold {

Descriptor::~Descriptor() {
  const int cause = errno;
  if (number_ >= 0) ::close(number_);
  errno = cause;
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool Descriptor::write_behind(std::string_view bytes) {
  constexpr std::uint64_t kStretchBytes = std::uint64_t{16} << 20;
  if (!write(bytes)) return false;
  unsent_ += bytes.size();
  if (unsent_ >= kStretchBytes) start_write_back();
  return true;
}

bool Descriptor::sync() const { return fsync(number_) == 0 || errno == EINVAL; }

bool Descriptor::close() {
  // Small files reach the disk faster together than one by one.
  constexpr std::uint64_t kWorthSending = std::uint64_t{256} << 10;
  if (unsent_ >= kWorthSending) start_write_back();
  return ::close(std::exchange(number_, -1)) == 0 || errno == EINTR;
}

void Descriptor::start_write_back() {
  sync_file_range(number_, 0, 0, SYNC_FILE_RANGE_WRITE);
  unsent_ = 0;
}

void advise_reading(int descriptor, std::uint64_t offset, std::uint64_t bytes) {
  // Linux cuts each request down to the device's read-ahead, which is seldom less than this.
  constexpr std::uint64_t kStep = std::uint64_t{128} << 10;
  for (std::uint64_t done = 0; done < bytes; done += kStep) {
    posix_fadvise(descriptor, static_cast<off_t>(offset + done), static_cast<off_t>(std::min(kStep, bytes - done)),
                  POSIX_FADV_WILLNEED);
  }
}

}  // namespace fanfold
