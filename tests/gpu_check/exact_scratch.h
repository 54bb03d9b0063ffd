#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <new>
#include <string>
#include <vector>

#include "sample.h"

namespace fanfold::gpu_check {

// The twin maps its memory, so AddressSanitizer must be told where an allocation ends.
#ifdef __SANITIZE_ADDRESS__
inline constexpr std::size_t kFence = 64;
inline void set_fence(const char* end, bool is_up) {
  is_up ? ASAN_POISON_MEMORY_REGION(end, kFence) : ASAN_UNPOISON_MEMORY_REGION(end, kFence);
}
#else
inline constexpr std::size_t kFence = 0;
inline void set_fence(const char* /*end*/, bool /*is_up*/) {}
#endif

// Makes an allocation of each request, so that a sanitizer sees the bounds that a pool would hide.
class ExactScratch final : public Scratch {
 public:
  explicit ExactScratch(Runtime& runtime) : runtime_(runtime), stream_(runtime.create_stream()) {}
  ~ExactScratch() override {
    try {
      runtime_.wait(stream_);
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): whoever waited first has reported it
    }
    for (const auto& [kind, memory, bytes] : held_) {
      set_fence(memory + bytes, false);
      runtime_.release(kind, memory);
    }
    runtime_.destroy_stream(stream_);
  }

  Runtime& runtime() override { return runtime_; }
  Stream stream() override { return stream_; }
  char* allocate(Memory kind, std::size_t bytes) override {
    if (kind == Memory::device && allocations_left-- == 0) throw std::bad_alloc();
    char* const memory = runtime_.allocate(kind, std::max<std::size_t>(bytes + kFence, 1));
    if (memory == nullptr) throw std::bad_alloc();
    if (kind == Memory::device) device_bytes += aligned(bytes);
    set_fence(memory + bytes, true);
    held_.push_back({kind, memory, bytes});
    return memory;
  }

  char* send(const std::string& bytes) {
    char* const staged = allocate(Memory::pinned, bytes.size());
    char* const sent = allocate(Memory::device, bytes.size());
    std::ranges::copy(bytes, staged);
    runtime_.copy(Copy::to_device, sent, staged, bytes.size(), stream_);
    return sent;
  }

  std::string fetch(const char* memory, std::size_t bytes) {
    char* const staged = allocate(Memory::pinned, bytes);
    runtime_.copy(Copy::to_host, staged, memory, bytes, stream_);
    runtime_.wait(stream_);
    return {staged, bytes};
  }

  std::size_t allocations_left = SIZE_MAX;  // of device memory
  std::size_t device_bytes = 0;

 private:
  struct Held {
    Memory kind;
    char* memory;
    std::size_t bytes;
  };

  Runtime& runtime_;
  Stream stream_;
  std::vector<Held> held_;
};

}  // namespace fanfold::gpu_check
