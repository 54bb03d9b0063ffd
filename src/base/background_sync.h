#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace fanfold {

// Takes files to the disk, and through its cache, on a thread of its own while others are still being written. Their
// writers never wait for the disk, and the sync that must still follow has little left to do.
class BackgroundSync {
 public:
  // `path` has `bytes` more. Any threads may call it at once.
  void add(const std::string& path, std::uint64_t bytes);
  // After the last add(). Returns the errno of any failure, or 0: the system reports each only once.
  [[nodiscard]] int finish();

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;  // guards what follows
  std::condition_variable_any changed_;
  std::vector<std::string> paths_;
  std::uint64_t unsynced_bytes_ = 0;
  int failure_ = 0;
  std::jthread thread_;
};

}  // namespace fanfold
