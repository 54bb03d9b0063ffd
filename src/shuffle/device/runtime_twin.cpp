#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "shuffle/device/runtime.h"
#include "shuffle/device/twin_memory.h"

namespace fanfold::shuffle::device {
namespace {

// Does everything as late as CUDA would be allowed to: a copy to the device when its stream is next used or waited for,
// and a copy to the host only when it is waited for. Faults in calls that cannot throw fail every later call.
class HostTwin final : public Runtime {
 public:
  explicit HostTwin(const TwinOptions& options) : number_(options.number), memory_(options) {}

  std::string name() override { return "host twin " + std::to_string(number_); }
  std::string identity() override { return name(); }
  std::size_t free_bytes() override { return memory_.free_bytes(); }

  void select() override {
    const std::scoped_lock lock(mutex_);
    if (!fault_.empty()) throw Failure(fault_);
  }

  char* allocate(Memory kind, std::size_t bytes) override {
    select();
    return memory_.allocate(kind, bytes);
  }
  void release(Memory kind, char* memory) noexcept override {
    give_up(memory, [&] { return memory_.release(kind, memory); });
  }
  void lend(char* part, std::size_t bytes) override { memory_.lend(part, bytes); }
  void take_back(char* part) noexcept override {
    give_up(part, [&] { return memory_.take_back(part); });
  }

  Stream create_stream() override {
    auto queue = std::make_unique<Queue>();
    const std::scoped_lock lock(mutex_);
    return streams_.emplace(queue.get(), std::move(queue)).first->first;
  }

  void destroy_stream(Stream stream) noexcept override {
    const std::scoped_lock lock(mutex_);
    if (streams_.erase(stream) == 0) fault_ = "a stream was destroyed twice";
  }

  void copy(Copy kind, void* to, const void* from, std::size_t bytes, Stream stream) override {
    memory_.require(kind == Copy::to_host ? Memory::pinned : Memory::device, to, bytes, "a copy's destination");
    memory_.require(kind == Copy::to_device ? Memory::pinned : Memory::device, from, bytes, "a copy's source");
    if (bytes > 0) queue(stream, {kind, {static_cast<char*>(to), static_cast<const char*>(from), bytes}});
  }

  void copy_pieces(const Piece* pieces, std::size_t count, Stream stream) override {
    const Piece list{nullptr, reinterpret_cast<const char*>(pieces), count * sizeof(Piece)};
    memory_.require(Memory::pinned, list.from, list.bytes, "a list of pieces");
    if (count > 0) queue(stream, {Copy::within_device, list});
  }

  void wait(Stream stream) override { advance(stream, /*reaches_host=*/true); }

  void begin_kernels(Stream stream) override {
    advance(stream, /*reaches_host=*/false);
    open_twin_memory();
  }
  void end_kernels() noexcept override { close_twin_memory(); }
  void require_on_device(const void* memory, std::size_t bytes) override {
    memory_.require(Memory::device, memory, bytes, "what a kernel is given");
  }

 private:
  struct Queued {
    Copy kind;
    Piece piece;               // with no `to`, its `from` is a list of pieces
    std::vector<char> flying;  // has left the device, but not reached the host
    bool is_begun = false;
  };
  using Queue = std::vector<Queued>;

  Queue& queue_of(Stream stream) {
    if (!fault_.empty()) throw Failure(fault_);
    const auto found = streams_.find(stream);
    if (found == streams_.end()) throw Failure("a stream is not one of this GPU's");
    return *found->second;
  }

  void queue(Stream stream, Queued copy) {
    std::unique_lock lock(mutex_);
    queue_of(stream).push_back(std::move(copy));
    lock.unlock();
    // The next kernel may come with no further word.
    if (is_twin_memory_open()) advance(stream, /*reaches_host=*/false);
  }

  void advance(Stream stream, bool reaches_host) {
    std::unique_lock lock(mutex_);
    Queue copies = std::exchange(queue_of(stream), {});
    lock.unlock();
    open_twin_memory();
    try {
      for (Queued& copy : copies) perform(copy, reaches_host);
    } catch (...) {
      close_twin_memory();
      throw;
    }
    close_twin_memory();
    if (reaches_host) return;
    lock.lock();
    queue_of(stream) = std::move(copies);
  }

  void perform(Queued& copy, bool reaches_host) {
    const auto [to, from, bytes] = copy.piece;
    if (std::exchange(copy.is_begun, true)) {
      if (reaches_host) std::ranges::copy(copy.flying, to);
    } else if (copy.kind == Copy::to_host && !reaches_host) {
      copy.flying.assign(from, from + bytes);
    } else if (to != nullptr) {
      std::memcpy(to, from, bytes);
    } else {
      const auto* pieces = reinterpret_cast<const Piece*>(from);
      for (const Piece* piece = pieces; piece != pieces + (bytes / sizeof(Piece)); ++piece) {
        require_on_device(piece->to, piece->bytes);
        require_on_device(piece->from, piece->bytes);
        std::memcpy(piece->to, piece->from, piece->bytes);
      }
    }
  }

  template <class Free>
  void give_up(const char* memory, const Free& free) noexcept {
    std::string fault;
    std::size_t bytes = 0;
    try {
      bytes = free();
    } catch (const Failure& failure) {
      fault = failure.what();
    }
    const auto is_within = [&](const char* address) { return address >= memory && address < memory + bytes; };
    const std::scoped_lock lock(mutex_);
    for (const auto& [stream, copies] : streams_) {
      for (const Queued& copy : *copies) {
        if (is_within(copy.piece.to) || is_within(copy.piece.from)) fault = "memory was freed under a copy";
      }
    }
    if (fault_.empty()) fault_ = fault;
  }

  int number_;
  TwinMemory memory_;
  std::mutex mutex_;  // guards what follows
  std::map<Stream, std::unique_ptr<Queue>> streams_;
  std::string fault_;
};

}  // namespace

std::unique_ptr<Runtime> open_host_twin(const TwinOptions& options) { return std::make_unique<HostTwin>(options); }

}  // namespace fanfold::shuffle::device
