#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "tasks/states/disk_thread.h"
#include "tasks/states/store.h"

namespace fanfold::tasks {

// Copies states to the shared folder, on a thread of its own. Any thread may call any method.
class FolderWriter {
 public:
  using WhenWritten = std::function<void(std::exception_ptr)>;

  explicit FolderWriter(const StateStore::Options& options);

  // Waits while too much is on its way, but never for more than everything before it. `when_written` must not throw.
  void write(StateId id, StateStore::State state, WhenWritten when_written);

 private:
  struct Copy {
    StateId id;
    StateStore::State state;
    WhenWritten when_written;
    std::exception_ptr failure;
  };

  std::vector<Copy> take_group();
  void write_group();

  std::string folder_;
  std::uint64_t job_;
  bool syncs_;
  std::size_t most_bytes_;
  std::mutex mutex_;
  std::condition_variable written_;
  std::deque<Copy> waiting_;
  std::size_t bytes_under_way_ = 0;
  DiskThread thread_;
};

}  // namespace fanfold::tasks
