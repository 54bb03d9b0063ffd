#include "runtime/region_plans.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jit/kernel_cache.h"

namespace fanfold::runtime {

RegionPlans::RegionPlans(const ir::Instruction& instruction, std::size_t number)
    : instruction_(instruction), number_(number), reader_(*instruction.region) {}

ReadyPlan RegionPlans::prepare(fusion::Plan plan) const {
  const std::size_t inputs = instruction_.inputs.size();
  const auto is_owned = [&](fusion::Slot slot) {
    return slot < inputs ? instruction_.inputs[slot].last_use : slot >= inputs + plan.constants.size();
  };
  std::vector<ReadyPlan::Step> steps(plan.steps.size());
  std::vector<std::size_t> with_kernels;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const fusion::Step& step = plan.steps[i];
    std::ranges::copy_if(step.finished, std::back_inserter(steps[i].released),
                         [&](fusion::Slot slot) { return is_owned(slot) && !is_worth_keeping(plan.shapes[slot]); });
    for (std::size_t k = 0; k < std::min<std::size_t>(step.inputs.size(), 64); ++k) {
      const bool is_last = std::ranges::count(steps[i].released, step.inputs[k]) == 1 &&
                           std::ranges::count(step.inputs, step.inputs[k]) == 1;
      if (is_last) steps[i].last_uses |= std::uint64_t{1} << k;
    }
    if (fanfold_trace_enabled() != 0 && step.site != nullptr) steps[i].line = line_number_of(step.site->span);
    if (std::holds_alternative<fusion::KernelStep>(step.does)) with_kernels.push_back(i);
    steps[i].small_cells = SmallCells::of(step);
  }
  parallel_for(std::ssize(with_kernels), [&](std::int64_t k) {
    const std::size_t i = with_kernels[k];
    steps[i].function = jit::KernelCache::shared().get(std::get<fusion::KernelStep>(plan.steps[i].does).kernel);
    steps[i].small_pass = SmallPass::of(plan.steps[i], steps[i].function);
  });
  std::vector<char> moves_output;
  for (auto output = plan.outputs.begin(); output != plan.outputs.end(); ++output) {
    moves_output.push_back(is_owned(*output) && std::count(output, plan.outputs.end(), *output) == 1 ? 1 : 0);
  }
  return {std::move(plan), std::move(steps), std::move(moves_output)};
}

const ReadyPlan& RegionPlans::make(const fusion::Signature& signature) {
  auto entry = std::make_unique<Entry>(signature, prepare(fusion::plan_fused(region(), signature)));
  const std::scoped_lock lock(mutex_);
  if (const ReadyPlan* made_meanwhile = find(signature)) return *made_meanwhile;
  entry->older = newest_.load();
  entries_.push_back(std::move(entry));
  newest_.store(entries_.back().get(), std::memory_order_release);
  return entries_.back()->ready;
}

ReadyPlan RegionPlans::make_unfused() const { return prepare(fusion::plan_unfused(region())); }

std::size_t RegionPlans::count() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

std::vector<std::string> RegionPlans::describe() const {
  const std::scoped_lock lock(mutex_);
  if (entries_.empty()) return {"not reached"};
  // Sorted, because the order in which threads met the signatures is chance.
  std::multimap<std::string, const fusion::Plan*> sorted;
  for (const auto& entry : entries_) sorted.emplace(fusion::describe(region(), entry->signature), &entry->ready.plan);

  std::vector<std::string> lines;
  for (const auto& [signature, plan] : sorted) {
    lines.push_back("plan for " + signature);
    if (!plan->choice.empty()) lines.push_back("  " + plan->choice);
    for (const fusion::Step& step : plan->steps) {
      for (std::size_t i = 0; i < step.description.size(); ++i)
        lines.push_back((i == 0 ? "  " : "    ") + step.description[i]);
    }
  }
  return lines;
}

}  // namespace fanfold::runtime
