// The one source that sees Thrust. The ordinary build compiles it for Thrust's host system, and nvcc for CUDA.
#include "shuffle/device/algorithms.h"

#include "shuffle/device/kernels/dealing.h"
#include "shuffle/device/kernels/sorting.h"

namespace fanfold::shuffle::device {
namespace {

class ThrustAlgorithms final : public Algorithms {
 public:
  [[nodiscard]] std::unique_ptr<Dealing> deal(const Batch& batch, const RecordLayout& layout, std::uint32_t partitions,
                                              const std::vector<bool>& unwanted, Scratch& scratch) const override {
    return std::make_unique<kernels::ThrustDealing>(batch, layout, partitions, unwanted, scratch);
  }

  void sort(std::span<const DeviceRun> runs, const SortKey& key, char* sorted, Scratch& scratch) const override {
    kernels::sort_records(runs, key, sorted, scratch);
  }
};

}  // namespace

const Algorithms& thrust_algorithms() {
  static const ThrustAlgorithms algorithms;
  return algorithms;
}

}  // namespace fanfold::shuffle::device
