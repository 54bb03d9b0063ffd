#include <cuda_runtime.h>

#include <algorithm>

#include "shuffle/device/runtime.h"

namespace fanfold::shuffle::device {
namespace {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or Thrust would take it for its own
  throw Failure(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

// A row of blocks takes a piece. Records have no alignment, so it goes by bytes, which a warp's accesses join.
__global__ void copy_each(const Piece* pieces, std::size_t count) {
  for (std::size_t number = blockIdx.x; number < count; number += gridDim.x) {
    const Piece piece = pieces[number];
    const std::size_t step = std::size_t{gridDim.y} * blockDim.x;
    for (std::size_t at = (std::size_t{blockIdx.y} * blockDim.x) + threadIdx.x; at < piece.bytes; at += step) {
      piece.to[at] = piece.from[at];
    }
  }
}

class CudaRuntime final : public Runtime {
 public:
  explicit CudaRuntime(int number) : number_(number) {
    check(cudaGetDeviceProperties(&properties_, number), "asking about the GPU");
    select();
    cudaFuncAttributes attributes{};
    const std::string doing = "loading the kernels onto " + name() + " (sm_" + std::to_string(properties_.major) +
                              std::to_string(properties_.minor) + ")";
    check(cudaFuncGetAttributes(&attributes, copy_each), doing.c_str());
  }

  std::string name() override { return properties_.name; }
  std::string identity() override { return {properties_.uuid.bytes, sizeof properties_.uuid.bytes}; }

  std::size_t free_bytes() override {
    select();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return free;
  }

  void select() override { check(cudaSetDevice(number_), "selecting the GPU"); }

  char* allocate(Memory kind, std::size_t bytes) override {
    select();
    void* memory = nullptr;
    bytes = std::max<std::size_t>(bytes, 1);
    const cudaError_t status = kind == Memory::device ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocating memory");
    return static_cast<char*>(memory);
  }

  void release(Memory kind, char* memory) noexcept override {
    cudaSetDevice(number_);
    kind == Memory::device ? cudaFree(memory) : cudaFreeHost(memory);
  }

  Stream create_stream() override {
    select();
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    return stream;
  }

  void destroy_stream(Stream stream) noexcept override {
    cudaSetDevice(number_);
    cudaStreamDestroy(static_cast<cudaStream_t>(stream));
  }

  void copy(Copy kind, void* to, const void* from, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return;
    select();
    const cudaMemcpyKind direction = kind == Copy::to_device ? cudaMemcpyHostToDevice
                                     : kind == Copy::to_host ? cudaMemcpyDeviceToHost
                                                             : cudaMemcpyDeviceToDevice;
    check(cudaMemcpyAsync(to, from, bytes, direction, static_cast<cudaStream_t>(stream)), "copying");
  }

  // Kernels can read pinned memory at its own address, since addressing is unified on every 64-bit system.
  void copy_pieces(const Piece* pieces, std::size_t count, Stream stream) override {
    constexpr std::size_t kBlocks = 4096;
    constexpr unsigned kThreads = 256;
    if (count == 0) return;
    select();
    const std::size_t rows = std::min(count, kBlocks);
    const dim3 grid(static_cast<unsigned>(rows), static_cast<unsigned>(std::min<std::size_t>(kBlocks / rows, 256)));
    copy_each<<<grid, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(pieces, count);
    check(cudaGetLastError(), "gathering");
  }

  void wait(Stream stream) override {
    select();
    check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "running a kernel or a copy");
  }

  void begin_kernels(Stream /*stream*/) override { select(); }
  void end_kernels() noexcept override {}

 private:
  int number_;
  cudaDeviceProp properties_{};
};

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace

int count_cuda_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  if (status == cudaSuccess || status == cudaErrorNoDevice) throw Failure("the NVIDIA driver finds no GPU");
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0 || status == cudaErrorStubLibrary) throw Failure("there is no NVIDIA driver (libcuda.so.1)");
  if (status == cudaErrorInsufficientDriver) {
    throw Failure("the NVIDIA driver is for CUDA " + version_text(driver) + ", which is too old for CUDA " +
                  version_text(CUDART_VERSION));
  }
  throw Failure(std::string("the NVIDIA driver cannot start: ") + cudaGetErrorString(status));
}

std::unique_ptr<Runtime> open_cuda_gpu(int number) { return std::make_unique<CudaRuntime>(number); }

}  // namespace fanfold::shuffle::device
