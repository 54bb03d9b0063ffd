#include "base/background_sync.h"

#include <fcntl.h>

#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/memory.h"

namespace fanfold {
namespace {

// One sync empties the disk's cache for all, so only the last file has one. A file that has gone needs nothing.
int send_to_disk(const std::vector<std::string>& paths, bool syncs) {
  for (const std::string& path : paths) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) continue;
    sync_file_range(file.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
    if (syncs && &path == &paths.back() && !file.sync()) return errno;
  }
  return 0;
}

}  // namespace

void BackgroundSync::add(const std::string& path, std::uint64_t bytes) try {
  const std::scoped_lock lock(mutex_);
  paths_.push_back(path);
  unsynced_bytes_ += bytes;
  changed_.notify_all();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
} catch (const std::system_error&) {
  return;  // with no thread, the sync at the end does it all
}

void BackgroundSync::run(const std::stop_token& stop) {
  constexpr std::uint64_t kBytesWorthSyncing = 32 * kMiB;
  std::unique_lock lock(mutex_);
  while (failure_ == 0 && changed_.wait(lock, stop, [this] { return !paths_.empty(); })) {
    const std::vector<std::string> paths = std::exchange(paths_, {});
    const bool syncs = unsynced_bytes_ >= kBytesWorthSyncing && !stop.stop_requested();
    if (syncs) unsynced_bytes_ = 0;
    lock.unlock();
    const int failure = send_to_disk(paths, syncs);
    lock.lock();
    failure_ = failure;
  }
}

int BackgroundSync::finish() {
  thread_ = {};
  return failure_;
}

}  // namespace fanfold
