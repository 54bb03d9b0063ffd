#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "shuffle/device/gpu.h"

namespace fanfold::shuffle::device {

// A stream, and the pools' memory for one piece of work on it. Device memory may be allocated only in one that
// Gpu::run() has made.
class Workspace final : public Scratch {
 public:
  explicit Workspace(Gpu& gpu) : gpu_(gpu), stream_(gpu.borrow_stream()) {}
  ~Workspace() override;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  [[nodiscard]] Runtime& runtime() override { return gpu_.runtime(); }
  [[nodiscard]] Stream stream() override { return stream_; }
  [[nodiscard]] char* allocate(Memory kind, std::size_t bytes) override;
  // All the device memory that it would have held, if an allocation has failed, and otherwise 0.
  [[nodiscard]] std::size_t bytes_refused() const { return bytes_refused_; }

  void copy(Copy kind, void* to, const void* from, std::size_t bytes) {
    runtime().copy(kind, to, from, bytes, stream_);
  }
  void copy_pieces(std::span<const Piece> pieces);
  void wait() { runtime().wait(stream_); }

  // These two take pageable memory, which passes through two pinned buffers in turn, and they wait. The first puts its
  // stretches one after another.
  void upload(char* to, std::span<const std::string_view> from);
  void download(char* to, const char* from, std::size_t bytes);

 private:
  Gpu& gpu_;
  Stream stream_;
  std::vector<Pool::Block> blocks_;
  std::size_t device_bytes_ = 0;
  std::size_t bytes_refused_ = 0;
};

}  // namespace fanfold::shuffle::device
