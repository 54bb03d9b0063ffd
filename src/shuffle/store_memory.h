#pragma once

#include <cstddef>
#include <memory>

#include "base/large_vector.h"
#include "shuffle/device/pool.h"

namespace fanfold::shuffle {

// A block of host memory for chunks. It is pinned if a GPU is to copy into it.
class StoreMemory {
 public:
  StoreMemory(std::size_t bytes, device::Runtime* pinned_for)
      : memory_(pinned_for != nullptr ? device::pin(*pinned_for, bytes) : static_cast<char*>(allocate_large(bytes)),
                {bytes, pinned_for}) {}

  [[nodiscard]] char* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return memory_.get_deleter().bytes; }

 private:
  struct Release {
    void operator()(char* memory) const {
      pinned_for != nullptr ? pinned_for->release(device::Memory::pinned, memory) : release_large(memory, bytes);
    }

    std::size_t bytes;
    device::Runtime* pinned_for;
  };

  std::unique_ptr<char, Release> memory_;
};

}  // namespace fanfold::shuffle
