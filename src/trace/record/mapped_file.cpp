#include "trace/record/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "trace/record/system.h"

// The calls go through syscall() where libc's would let pthread_cancel end a thread in the middle of an event.
namespace fanfold::trace {
namespace {

constexpr std::uint64_t kPage = 4096;
constexpr std::uint64_t kSmallestStep = 64 << 10;
constexpr std::uint64_t kLargestStep = 4 << 20;
// Page faults are a quarter of the cost of an event. A file that has grown this far is worth huge pages.
constexpr std::uint64_t kHugePagesFrom = 4 << 20;
constexpr std::uint64_t kHugePage = 2 << 20;

int write_zeros(int descriptor, std::uint64_t offset, std::uint64_t end) {
  static constinit std::array<char, 4 * kPage> zeros{};
  while (offset < end) {
    const long written = syscall(SYS_pwrite64, descriptor, zeros.data(), std::min(zeros.size(), end - offset), offset);
    if (written > 0) offset += written;
    if (written == 0) return ENOSPC;
    if (written < 0 && errno != EINTR) return errno;
  }
  return 0;
}

}  // namespace

MappedFile::MappedFile(int descriptor, std::uint64_t most_bytes) noexcept : descriptor_(descriptor), size_(most_bytes) {
  struct stat status{};
  fstat(descriptor, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  for (; size_ >= kPage; size_ /= 4) {
    void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (address != MAP_FAILED) {
      data_ = static_cast<std::byte*>(address);
      if (size_ > kHugePagesFrom) madvise(data_ + kHugePagesFrom, size_ - kHugePagesFrom, MADV_HUGEPAGE);
      return;
    }
    if (errno != ENOMEM) break;
  }
  size_ = 0;
}

// A program may close descriptors that it does not know of, and get the same number for a file of its own.
bool MappedFile::is_still_ours() const noexcept {
  struct stat status{};
  return fstat(descriptor_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

template <class Action>
int MappedFile::with_descriptor(Action action) noexcept {
  int users = users_.load();
  do {
    if (users == 0) return EBADF;
  } while (!users_.compare_exchange_weak(users, users + 1));
  const int error = is_still_ours() ? action() : EBADF;
  leave();
  return error;
}

void MappedFile::leave() noexcept {
  if (users_.fetch_sub(1) == 1 && is_still_ours()) syscall(SYS_close, descriptor_);
}

// Threads may do this at the same time, since allocating a block twice does not change what is in it.
int MappedFile::allocate(std::uint64_t offset, std::uint64_t end) noexcept {
  if (!is_within_file_limit(end)) return EFBIG;
  if (syscall(SYS_fallocate, descriptor_, 0, offset, end - offset) != 0) return errno;
  while (offset < end && !allocated_.compare_exchange_weak(offset, end)) {
  }
  return 0;
}

int MappedFile::reserve(std::uint64_t offset, std::uint64_t bytes) noexcept {
  const std::uint64_t end = offset + bytes;
  const std::uint64_t allocated = allocated_.load();
  if (end <= allocated) return 0;
  return with_descriptor([&] {
    const std::uint64_t step = std::clamp(end / 4 / kPage * kPage, kSmallestStep, kLargestStep);
    const std::uint64_t grain = end + step > kHugePagesFrom ? kHugePage : kPage;
    if (allocate(allocated, std::min((end + step + grain - 1) / grain * grain, size_)) == 0) return 0;
    // The disk has less room than a step, or its file system has no fallocate.
    return is_within_file_limit(end) ? write_zeros(descriptor_, offset, end) : EFBIG;
  });
}

int MappedFile::sync() noexcept {
  return with_descriptor([&] { return syscall(SYS_fdatasync, descriptor_) == 0 ? 0 : errno; });
}

void MappedFile::release() noexcept {
  if (data_ != nullptr) {
    syscall(SYS_mmap, data_, size_, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
            0L);
  }
  leave();
}

void MappedFile::unmap() noexcept {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release_in_child() noexcept {
  users_ = 1;
  release();
}

}  // namespace fanfold::trace
