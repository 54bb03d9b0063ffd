#pragma once

#include <span>
#include <vector>

#include "runtime/kernel_launcher.h"
#include "runtime/profile.h"
#include "runtime/region_plans.h"

namespace fanfold::runtime {

// Runs regions for one thread. Once its buffers have grown, a region whose plan exists costs no allocation.
class RegionRunner {
 public:
  // `profile` may be null.
  RegionRunner(Context& context, Profile* profile) : context_(context), profile_(profile) {}

  // The region's outputs, to be moved from before the next call. `site` is kept at the step that is running.
  std::span<Value> run(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site);

  // Spent so far on planning, compiling and waiting for either.
  [[nodiscard]] Clock::duration preparation_time() const { return preparation_time_; }

 private:
  [[nodiscard]] bool sizes_hold(const fusion::SizeRules& rules);
  std::span<Value> execute(const ReadyPlan& ready, std::span<Value* const> inputs, const ir::Site*& site);
  void execute(const fusion::Step& step, const ReadyPlan::Step& ready);
  void measure(const fusion::Step& step, const ReadyPlan::Step& ready);

  Context& context_;
  Profile* profile_;
  KernelLauncher launcher_;
  Clock::duration preparation_time_{};

  fusion::Signature signature_;
  std::vector<Index> symbols_;
  std::vector<Value*> slots_;
  std::vector<Value> computed_;  // by slot
  std::vector<Value*> arguments_;
  std::vector<Value> results_;
};

}  // namespace fanfold::runtime
