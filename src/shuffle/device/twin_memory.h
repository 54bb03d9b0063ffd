#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

#include "shuffle/device/runtime.h"

namespace fanfold::shuffle::device {

// Lets the calling thread touch the twin's device memory, until as many calls have closed it again.
void open_twin_memory();
void close_twin_memory();
[[nodiscard]] bool is_twin_memory_open();

// The host twin's allocations, and what it knows of any address. Any threads may use it at once.
class TwinMemory {
 public:
  explicit TwinMemory(const TwinOptions& options) : options_(options) {}

  [[nodiscard]] std::size_t free_bytes();
  [[nodiscard]] char* allocate(Memory kind, std::size_t bytes);
  void lend(char* part, std::size_t bytes);
  // These two return the bytes that were in use there, and throw Failure for an address that was not given out. The
  // second also throws if something has been written just beyond the part.
  std::size_t release(Memory kind, char* memory);
  std::size_t take_back(char* part);

  // Throws Failure, naming `what`, unless the bytes lie within one allocation of that kind, and one part if it has any.
  void require(Memory kind, const void* memory, std::size_t bytes, const char* what);

 private:
  struct Allocation {
    Memory kind;
    std::size_t bytes;
    bool has_parts = false;
  };

  [[nodiscard]] std::map<const char*, Allocation>::iterator allocation_at(const char* address);

  TwinOptions options_;
  std::mutex mutex_;  // guards what follows
  std::map<const char*, Allocation> allocations_;
  std::map<const char*, std::size_t> parts_;
  std::size_t device_bytes_used_ = 0;
};

}  // namespace fanfold::shuffle::device
