#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "fusion/plan.h"
#include "runtime/small_step.h"

namespace fanfold::runtime {

// A plan with its kernels compiled.
struct ReadyPlan {
  struct Step {
    fusion::KernelFunction function = nullptr;
    std::uint64_t last_uses = 0;         // for Arguments
    std::vector<fusion::Slot> released;  // the finished slots that are the plan's to empty
    std::int64_t line = 0;               // in the script, for traces
    std::optional<SmallPass> small_pass;
    std::optional<SmallCells> small_cells;
  };

  fusion::Plan plan;
  std::vector<Step> steps;
  std::vector<char> moves_output;  // by output: whether its slot is the plan's own, and no later output has it too
};

// The plans of one region, each made when its signature is first met. Any thread may call any method, and finding a
// plan that exists takes no lock.
class RegionPlans {
 public:
  // `instruction` runs the region, and must outlive this.
  RegionPlans(const ir::Instruction& instruction, std::size_t number);

  // Among the program's regions.
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] const ir::Region& region() const { return *instruction_.region; }
  [[nodiscard]] const fusion::SignatureReader& reader() const { return reader_; }

  [[nodiscard]] const ReadyPlan* find(const fusion::Signature& signature) const {
    const Entry* entry = newest_.load(std::memory_order_acquire);
    while (entry != nullptr && entry->signature != signature) entry = entry->older;
    return entry != nullptr ? &entry->ready : nullptr;
  }
  // Threads that miss together each make the plan, which is quick. They share its kernels through the kernel cache.
  const ReadyPlan& make(const fusion::Signature& signature);
  [[nodiscard]] ReadyPlan make_unfused() const;

  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  struct Entry {
    fusion::Signature signature;
    ReadyPlan ready;
    const Entry* older = nullptr;
  };

  [[nodiscard]] ReadyPlan prepare(fusion::Plan plan) const;

  const ir::Instruction& instruction_;
  std::size_t number_;
  fusion::SignatureReader reader_;
  std::atomic<const Entry*> newest_ = nullptr;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace fanfold::runtime
