#pragma once

#include <mutex>
#include <string>

#include "base/descriptor.h"

namespace fanfold {

// The hidden folder in which a job keeps its unfinished work on an output, and the lock that keeps other jobs off that
// output. The folder outlives the process, but the lock does not.
class StagingFolder {
 public:
  enum class Place : bool { beside, inside };

  // `output` has its links followed, and `shown` is its name in messages. Creates nothing.
  // Throws InputError if another job is writing the output.
  StagingFolder(const std::string& output, Place place, std::string shown);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Where an output that is one file waits, if it must have a name. remove() removes it.
  [[nodiscard]] std::string file_path() const { return path_ + "/file"; }
  // Whether an earlier job had left it, or create() has made it.
  [[nodiscard]] bool exists() const { return static_cast<bool>(lock_); }

  // Any threads may call it, any number of times. Throws JobError, or InputError if another job got there first.
  void create();
  // A new folder within it for the job's other ranks, which write nowhere else. No later job uses that name, so a rank
  // that outlives the holder of the lock can harm nothing. Returns its absolute path.
  [[nodiscard]] std::string create_guest_folder();
  // Once its users have removed what they put there. It removes the guests' folders itself.
  void remove() noexcept;

 private:
  void announce(const std::string& folder);
  bool lock();
  void remove_guest_folders() const;
  [[noreturn]] void taken() const;

  std::string path_;
  std::string shown_;
  std::mutex mutex_;
  Descriptor announcement_;
  Descriptor lock_;
};

}  // namespace fanfold
