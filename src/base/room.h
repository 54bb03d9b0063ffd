#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/function_ref.h"

// Whether there is memory for what a script makes. With overcommit, malloc would succeed, and the kernel would kill
// the process later. Each check throws JobError.
namespace fanfold {

// How the message of every such error starts.
inline constexpr std::string_view kNotEnoughMemory = "not enough memory";
// A value of this size is allowed under any --memory, which the program itself would exceed by more.
inline constexpr std::size_t kAlwaysAllowedBytes = std::size_t{64} << 20;

// While it lives, no one value of the calling thread's job may be larger than `bytes`. Zero is no limit.
class ValueLimit {
 public:
  explicit ValueLimit(std::size_t bytes);
  ValueLimit(const ValueLimit&) = delete;
  ValueLimit& operator=(const ValueLimit&) = delete;
  ~ValueLimit();
};

// Refuses a value that could never be held, or is beyond the job's ValueLimit. `what` is as in "a 3x2 matrix".
void require_size(double bytes, FunctionRef<std::string()> what);

// Refuses memory that is not free now. Small amounts cost next to nothing, since they are checked once they add up.
void require_room(std::size_t bytes);
// The same for a large block, which counts as used until it is released: others may ask before it has been written.
void hold_room(std::size_t bytes);
void release_room(std::size_t bytes) noexcept;

}  // namespace fanfold
