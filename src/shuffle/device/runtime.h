#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

// All that the shuffle asks of the CUDA runtime. runtime_cuda.cu passes it on, and runtime_twin.cpp acts it out on the
// host. Like everything that nvcc compiles, it needs only the C++ library.
namespace fanfold::shuffle::device {

// A call that failed, or that the twin refused. The message is for the user.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A cudaStream_t. Its copies and kernels happen in order, but at any time until it has been waited for.
using Stream = void*;

enum class Memory : std::uint8_t { device, pinned };
// The host's side of a copy must be pinned, or the copy would overlap with nothing.
enum class Copy : std::uint8_t { to_device, to_host, within_device };

struct Piece {
  char* to;
  const char* from;
  std::size_t bytes;
};

inline constexpr std::size_t kAlignment = 256;
constexpr std::size_t aligned(std::size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

// One GPU. Any threads may use it at once. Every call makes it the calling thread's GPU first.
class Runtime {
 public:
  virtual ~Runtime() = default;

  [[nodiscard]] virtual std::string name() = 0;
  // Tells it from any other GPU, however processes number them.
  [[nodiscard]] virtual std::string identity() = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  // For a thread that is about to hand this GPU's memory to another library.
  virtual void select() = 0;

  // Null if there is no room. Both are slow, and are left to the pools.
  [[nodiscard]] virtual char* allocate(Memory kind, std::size_t bytes) = 0;
  virtual void release(Memory kind, char* memory) noexcept = 0;
  // Pools tell it which parts of an allocation are in use. Only the twin cares: it checks their bounds and poisons
  // them.
  virtual void lend(char* /*part*/, std::size_t /*bytes*/) {}
  virtual void take_back(char* /*part*/) noexcept {}

  [[nodiscard]] virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  // Both sides must be left alone until the stream has been waited for.
  virtual void copy(Copy kind, void* to, const void* from, std::size_t bytes, Stream stream) = 0;
  // Many copies within the device at the cost of one. The list must be pinned, and left alone likewise.
  virtual void copy_pieces(const Piece* pieces, std::size_t count, Stream stream) = 0;
  virtual void wait(Stream stream) = 0;

  // Use Launching instead of these two.
  virtual void begin_kernels(Stream stream) = 0;
  virtual void end_kernels() noexcept = 0;
  // Only the twin checks: it throws Failure unless a kernel may use these bytes.
  virtual void require_on_device(const void* /*memory*/, std::size_t /*bytes*/) {}
};

// Must be alive while a thread launches kernels on a stream. It selects the GPU. On the twin it does the copies that
// the stream has queued so far, and lets the thread touch device memory, which at other times is a segmentation fault
// where the CPU has protection keys. They may be nested.
class Launching {
 public:
  Launching(Runtime& runtime, Stream stream) : runtime_(runtime) { runtime.begin_kernels(stream); }
  ~Launching() { runtime_.end_kernels(); }
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;

 private:
  Runtime& runtime_;
};

// A stream, and the memory for one piece of work on it. All is given back together once the stream has been waited for,
// so nothing is freed under a copy or a kernel. One thread uses it at a time. workspace.h has the pools' form of it.
class Scratch {
 public:
  virtual ~Scratch() = default;

  [[nodiscard]] virtual Runtime& runtime() = 0;
  [[nodiscard]] virtual Stream stream() = 0;
  // Aligned to 256 bytes, and never null. Throws std::bad_alloc if the pool has no room, which is to be let through:
  // the work is then done again alone, or in halves.
  [[nodiscard]] virtual char* allocate(Memory kind, std::size_t bytes) = 0;
};

// Those that the process may use. It makes no context. Throws Failure, saying why, if there are none.
int count_cuda_gpus();
std::unique_ptr<Runtime> open_cuda_gpu(int number);

struct TwinOptions {
  std::size_t device_bytes = std::size_t{1} << 30;
  bool is_readable = false;  // by any thread at any time, as a GPU's memory is to a UCX that knows CUDA
  int number = 0;
};
std::unique_ptr<Runtime> open_host_twin(const TwinOptions& options = {});

}  // namespace fanfold::shuffle::device
