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

inline RegionRunner::LastRun::Shape::Shape(const Value& value) : rows(-1), cols(value.is_number() ? 1 : 0) {
  if (!value.is(Kind::matrix)) return;
  const Matrix& matrix = value.matrix();
  rows = matrix.rows();
  cols = matrix.cols();
  if (matrix.is_sparse()) sparsity_class = fusion::sparsity_class(matrix);
}

void RegionRunner::LastRun::lay_out_slots(const fusion::Plan& for_plan, std::size_t inputs) {
  const std::size_t count = for_plan.shapes.size();
  if (computed.size() < count) computed.resize(count);
  slots.resize(inputs);
  // Operators write only to the operands that are marked as last uses, and constants never are.
  for (const Value& constant : for_plan.constants) slots.push_back(const_cast<Value*>(&constant));
  while (slots.size() < count) slots.push_back(&computed[slots.size()]);
}

std::span<Value> RegionRunner::run(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site) {
  LastRun& last = last_runs_[plans.number()];
  if (last.plan == nullptr) return run_on_new_shapes(plans, inputs, site);
  const LastRun::Shape* shape = last.shapes.data();
  for (Value** slot = last.slots.data(); Value* input : inputs) {
    if (LastRun::Shape(*input) != *shape++) return run_on_new_shapes(plans, inputs, site);
    *slot++ = input;
  }
  return execute(*last.plan, last, site);
}

std::span<Value> RegionRunner::run_on_new_shapes(RegionPlans& plans, std::span<Value* const> inputs,
                                                 const ir::Site*& site) {
  LastRun& last = last_runs_[plans.number()];
  const ReadyPlan* const earlier = std::exchange(last.plan, nullptr);  // in case planning throws
  last.shapes.clear();
  for (const Value* input : inputs) last.shapes.emplace_back(*input);
  last.plan = find_plan(plans, inputs, last.symbols);
  const auto execute_on_inputs = [&](const ReadyPlan& ready) {
    if (&ready != earlier) last.lay_out_slots(ready.plan, inputs.size());
    std::ranges::copy(inputs, last.slots.begin());
    return execute(ready, last, site);
  };
  return last.plan != nullptr ? execute_on_inputs(*last.plan) : execute_on_inputs(plans.make_unfused());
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

std::span<Value> RegionRunner::execute(const ReadyPlan& ready, LastRun& last, const ir::Site*& site) {
  const fusion::Plan& plan = ready.plan;
  Value* const* const slots = slots_ = last.slots.data();
  symbols_ = last.symbols.data();
  const bool traced = is_traced();
  const fusion::Step* step = plan.steps.data();
  for (const ReadyPlan::Step& ready_step : ready.steps) {
    site = step->site;
    if (traced) [[unlikely]] {
      execute_traced(*step, ready_step);
    } else if (profile_ == nullptr) {
      execute(*step, ready_step);
    } else {
      measure(*step, ready_step);
    }
    for (const fusion::Slot finished : ready_step.released) slots[finished]->reset();
    ++step;
  }

  if (results_.size() < plan.outputs.size()) results_.resize(plan.outputs.size());
  for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
    Value& output = *slots[plan.outputs[i]];
    results_[i] = ready.moves_output[i] != 0 ? std::move(output) : Value(output);
  }
  return {results_.data(), plan.outputs.size()};
}

inline void RegionRunner::execute(const fusion::Step& step, const ReadyPlan::Step& ready) {
  if (context_.ranks == nullptr) {
    if (ready.small_pass && ready.small_pass->try_to_run(slots_, symbols_)) return;
    if (ready.small_cells && ready.small_cells->try_to_run(slots_)) return;
  }
  execute_in_full(step, ready);
}

void RegionRunner::execute_in_full(const fusion::Step& step, const ReadyPlan::Step& ready) {
  if (ready.function != nullptr && context_.ranks != nullptr) [[unlikely]] {
    launch_on_ranks(*context_.ranks, launcher_, step, ready.function, slots_, symbols_);
  } else if (ready.function != nullptr) {
    launcher_.launch(step, ready.function, slots_, symbols_);
  } else if (const auto* size = std::get_if<fusion::SizeStep>(&step.does)) {
    *slots_[step.outputs[0]] = Value(size->rows.value(symbols_) * size->cols.value(symbols_));
  } else {
    const Operator& op = *std::get<fusion::OperatorStep>(step.does).op;
    arguments_.resize(step.inputs.size());
    std::ranges::transform(step.inputs, arguments_.begin(),
                           [slots = slots_](fusion::Slot input) { return slots[input]; });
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
