#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace fanfold::trace {

// A growing file, mapped once at its largest size so that nothing moves. Any thread or signal handler may call any
// method, even after release(), and none takes a lock.
class MappedFile {
 public:
  // Takes the descriptor. Maps less than `most_bytes` if addresses are short, and nothing if the file cannot be mapped.
  MappedFile(int descriptor, std::uint64_t most_bytes) noexcept;

  std::byte* data() const { return data_; }
  std::uint64_t size() const { return size_; }

  // Gives disk blocks to a range that is the caller's alone, so that writing there cannot raise SIGBUS. Returns 0 or an
  // errno.
  int reserve(std::uint64_t offset, std::uint64_t bytes) noexcept;
  // Returns 0 or an errno.
  int sync() noexcept;
  // Lets go of the file. The addresses stay valid, for threads that are in the middle of an event.
  void release() noexcept;
  // release() in the child of a fork, where the threads that were using the descriptor do not exist.
  void release_in_child() noexcept;
  // Gives back the addresses too. It is for after release(), when no thread can touch them.
  void unmap() noexcept;

 private:
  template <class Action>
  int with_descriptor(Action action) noexcept;
  bool is_still_ours() const noexcept;
  void leave() noexcept;
  int allocate(std::uint64_t offset, std::uint64_t end) noexcept;

  int descriptor_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  std::byte* data_ = nullptr;
  std::uint64_t size_;
  std::atomic<std::uint64_t> allocated_ = 0;
  std::atomic<int> users_ = 1;  // of the descriptor; the last one closes it
};

}  // namespace fanfold::trace
