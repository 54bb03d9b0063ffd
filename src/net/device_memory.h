#pragma once

#include <cstddef>
#include <memory>

namespace fanfold::net {

// Bytes in a GPU's memory, which the host cannot read.
struct DeviceBytes {
  std::shared_ptr<char> memory;  // null for none
  std::size_t size = 0;
};

// The memory of a rank's GPU in which messages may arrive. Any thread may call any method.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // If not, it only stands in for a GPU's, and is the host's.
  [[nodiscard]] virtual bool is_cuda() const = 0;
  // Makes it the calling thread's GPU, unless that has failed.
  virtual bool select() noexcept = 0;
  // Empty if there is no room. It never waits.
  virtual DeviceBytes allocate(std::size_t bytes) = 0;
};

}  // namespace fanfold::net
