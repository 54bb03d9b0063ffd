#include "runtime/region_runner.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "matrix/split/operators.h"
#include "runtime/split_pass.h"
#include "runtime/step_trace.h"

namespace fanfold::runtime {
namespace {

const trace::Name kKernel("kernel");
const trace::Name kPlan("plan");

// All that a signature depends on.
std::tuple<Index, Index, int> shape_of(const Value& value) {
  if (!value.is(Kind::matrix)) return {-1, value.is_number() ? 1 : 0, 0};
  const Matrix& matrix = value.matrix();
  return {matrix.rows(), matrix.cols(), matrix.is_sparse() ? fusion::sparsity_class(matrix) : 0};
}

// Adds the symbols that the rules define.
bool sizes_hold(const fusion::SizeRules& rules, std::vector<Index>& symbols) {
  for (const std::vector<fusion::Size>& parts : rules.sums) {
    Index sum = 0;
    for (const fusion::Size part : parts) sum += part.value(symbols.data());
    symbols.push_back(sum);
  }
  return std::ranges::all_of(rules.equal, [&](const auto& pair) {
    return pair.first.value(symbols.data()) == pair.second.value(symbols.data());
  });
}

}  // namespace

std::span<Value> RegionRunner::run(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site) {
  LastRun& last = last_runs_[plans.number()];
  last.shapes.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto shape = shape_of(*inputs[i]);
    if (std::exchange(last.shapes[i], shape) != shape) last.plan = nullptr;
  }
  if (last.plan == nullptr) last.plan = find_plan(plans, inputs, last.symbols);
  symbols_ = last.symbols.data();
  if (last.plan == nullptr) [[unlikely]] {
    return execute(plans.make_unfused(), inputs, site);
  }
  return execute(*last.plan, inputs, site);
}

const ReadyPlan* RegionRunner::find_plan(RegionPlans& plans, std::span<Value* const> inputs,
                                         std::vector<Index>& symbols) {
  plans.reader().read(inputs, signature_, symbols);
  const ReadyPlan* ready = plans.find(signature_);
  if (ready == nullptr) {
    const trace::Scope planning(kPlan);
    const Clock::time_point began = Clock::now();
    ready = &plans.make(signature_);
    preparation_time_ += Clock::now() - began;
  }
  return sizes_hold(ready->plan.sizes, symbols) ? ready : nullptr;
}

std::span<Value> RegionRunner::execute(const ReadyPlan& ready, std::span<Value* const> inputs, const ir::Site*& site) {
  const fusion::Plan& plan = ready.plan;
  if (slots_.size() < plan.slot_count) {
    slots_.resize(plan.slot_count);
    computed_.resize(plan.slot_count);
  }
  Value** const slots = slots_.data();
  Value** next = std::ranges::copy(inputs, slots).out;
  // Operators write only to the operands that are marked as last uses, and constants never are.
  for (const Value& constant : plan.constants) *next++ = const_cast<Value*>(&constant);
  for (Value* computed = computed_.data(); next != slots + plan.slot_count;) *next++ = computed++;

  const bool traced = is_traced();
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    site = plan.steps[i].site;
    if (traced) [[unlikely]] {
      execute_traced(plan.steps[i], ready.steps[i]);
    } else if (profile_ == nullptr) {
      execute(plan.steps[i], ready.steps[i]);
    } else {
      measure(plan.steps[i], ready.steps[i]);
    }
    for (const fusion::Slot finished : ready.steps[i].released) slots[finished]->reset();
  }

  if (results_.size() < plan.outputs.size()) results_.resize(plan.outputs.size());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    Value& output = *slots[plan.outputs[i]];
    results_[i] = ready.moves_output[i] != 0 ? std::move(output) : Value(output);
  }
  return {results_.data(), plan.outputs.size()};
}

void RegionRunner::execute(const fusion::Step& step, const ReadyPlan::Step& ready) {
  if (ready.function != nullptr && context_.ranks != nullptr) [[unlikely]] {
    launch_on_ranks(*context_.ranks, launcher_, step, ready.function, slots_.data(), symbols_);
  } else if (ready.function != nullptr) {
    launcher_.launch(step, ready.function, slots_.data(), symbols_);
  } else if (const auto* size = std::get_if<fusion::SizeStep>(&step.does)) {
    *slots_[step.outputs[0]] = Value(size->rows.value(symbols_) * size->cols.value(symbols_));
  } else {
    const Operator& op = *std::get<fusion::OperatorStep>(step.does).op;
    arguments_.resize(step.inputs.size());
    std::ranges::transform(step.inputs, arguments_.begin(),
                           [slots = slots_.data()](fusion::Slot input) { return slots[input]; });
    *slots_[step.outputs[0]] = split::run(op, arguments_, ready.last_uses, context_);
  }
}

void RegionRunner::execute_traced(const fusion::Step& step, const ReadyPlan::Step& ready) {
  std::optional<trace::Scope> traced;
  if (const auto* unfused = std::get_if<fusion::OperatorStep>(&step.does)) {
    traced.emplace(trace_name_of(*unfused->op), ready.line);
  } else if (ready.function != nullptr) {
    traced.emplace(kKernel, ready.line);
  }
  profile_ == nullptr ? execute(step, ready) : measure(step, ready);
}

void RegionRunner::measure(const fusion::Step& step, const ReadyPlan::Step& ready) {
  const auto work = [&] { execute(step, ready); };
  if (const auto* unfused = std::get_if<fusion::OperatorStep>(&step.does)) {
    profile_->measure(unfused->op, [&] { return std::string(unfused->op->name); }, work);
  } else if (ready.function != nullptr) {
    profile_->measure(&step, [&] { return text("{} at {}", step.description[0], position_of(step.site->span)); }, work);
  } else {
    work();
  }
}

}  // namespace fanfold::runtime
