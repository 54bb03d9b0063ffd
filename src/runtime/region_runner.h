#pragma once

#include <span>
#include <vector>

#include "fanfold/trace.h"
#include "runtime/kernel_launcher.h"
#include "runtime/profile.h"
#include "runtime/region_plans.h"

namespace fanfold::runtime {

// Runs regions for one thread. Once its buffers have grown, a region whose plan exists costs no allocation.
class RegionRunner {
 public:
  // `profile` may be null.
  RegionRunner(std::size_t regions, Context& context, Profile* profile)
      : context_(context), profile_(profile), last_runs_(regions) {}

  // The region's outputs, to be moved from before the next call. `site` is kept at the step that is running.
  std::span<Value> run(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site);

  // Whether its steps appear in a trace, if one is being recorded.
  [[nodiscard]] bool is_traced() const { return is_traced_ && fanfold_trace_enabled() != 0; }
  void set_traced(bool is_traced) { is_traced_ = is_traced; }

  // Spent so far on planning, compiling and waiting for either.
  [[nodiscard]] Clock::duration preparation_time() const { return preparation_time_; }

 private:
  // A loop meets the same shapes again and again, and comparing those is quicker than reading their signature.
  struct LastRun {
    // All that a signature depends on.
    struct Shape {
      explicit Shape(const Value& value);
      bool operator==(const Shape&) const = default;

      Index rows;
      Index cols;
      int sparsity_class = 0;
    };

    void lay_out_slots(const fusion::Plan& for_plan, std::size_t inputs);

    std::vector<Shape> shapes;
    std::vector<Index> symbols;
    const ReadyPlan* plan = nullptr;
    std::vector<Value*> slots;    // laid out for `plan`
    std::vector<Value> computed;  // small ones stay, for the next run to overwrite
  };

  std::span<Value> run_on_new_shapes(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site);
  // Null if the inputs' sizes do not fit the plan of their signature.
  const ReadyPlan* find_plan(RegionPlans& plans, std::span<Value* const> inputs, std::vector<Index>& symbols);
  std::span<Value> execute(const ReadyPlan& ready, LastRun& last, const ir::Site*& site);
  void execute(const fusion::Step& step, const ReadyPlan::Step& ready);
  void execute_in_full(const fusion::Step& step, const ReadyPlan::Step& ready);
  void execute_traced(const fusion::Step& step, const ReadyPlan::Step& ready);
  void measure(const fusion::Step& step, const ReadyPlan::Step& ready);

  Context& context_;
  Profile* profile_;
  bool is_traced_ = true;
  std::vector<LastRun> last_runs_;  // by region
  KernelLauncher launcher_;
  Clock::duration preparation_time_{};

  fusion::Signature signature_;
  const Index* symbols_ = nullptr;  // these two are of the region that is running
  Value* const* slots_ = nullptr;
  std::vector<Value*> arguments_;
  std::vector<Value> results_;
};

}  // namespace fanfold::runtime
