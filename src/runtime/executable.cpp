#include "runtime/executable.h"

#include <algorithm>
#include <map>

#include "base/counted.h"
#include "base/error.h"
#include "fanfold/trace.h"
#include "ir/passes.h"
#include "ir/print.h"
#include "jit/kernel_cache.h"
#include "runtime/bytecode.h"
#include "runtime/native/loop.h"
#include "runtime/spread/history.h"

namespace fanfold::runtime {
namespace {

const trace::Name kOptimise("optimise script");

}  // namespace

Executable::Executable(ir::Program program, CompileOptions options) : bytecode_(std::make_unique<Bytecode>()) {
  const trace::Scope optimising(kOptimise);
  const Clock::time_point began = Clock::now();
  if (options.fuse) {
    ir::optimize(program);
  } else {
    for (ir::Function& function : program.functions) ir::mark_last_uses(function);
  }
  bytecode_->program = std::move(program);
  bytecode_->options = options;
  lower(*bytecode_);
  bytecode_->optimization_time = Clock::now() - began;
}

Executable::~Executable() = default;

std::string Executable::explain() const {
  std::map<const ir::Region*, const RegionPlans*> plans;
  for (const RegionPlans& region : bytecode_->regions) plans[&region.region()] = &region;
  std::string loops;
  for (const auto& loop : bytecode_->loops) loops += loop->describe();
  return ir::to_text(bytecode_->program, [&](const ir::Region& region) { return plans.at(&region)->describe(); }) +
         loops + spread::forms_text(*bytecode_);
}

std::string Executable::statistics(int costliest) const {
  std::int64_t plans = 0;
  for (const RegionPlans& region : bytecode_->regions) plans += region.count();
  const auto native_loops = std::ranges::count_if(bytecode_->loops, &native::Loop::is_native);
  const jit::KernelCache::Counts kernels = jit::KernelCache::shared().counts();
  const std::scoped_lock lock(bytecode_->profile_mutex);
  return text(
      "optimised in {:.3f} s: {}, {}{}\nkernels: {} compiled in {:.3f} s, {} loaded from disk in {:.3f} s, {} "
      "reused\n{}{}",
      std::chrono::duration<double>(bytecode_->optimization_time).count(),
      counted(std::ssize(bytecode_->regions), "region"), counted(plans, "plan"),
      native_loops > 0 ? ", " + counted(native_loops, "native loop") : "", kernels.compiled, kernels.compile_seconds,
      kernels.loaded, kernels.load_seconds, kernels.reused, spread::iterations_text(*bytecode_),
      bytecode_->profile.report(costliest));
}

}  // namespace fanfold::runtime
