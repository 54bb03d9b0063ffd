#include "runtime/region_runner.h"

#include <algorithm>

#include "base/error.h"

namespace fanfold::runtime {

std::span<Value> RegionRunner::run(RegionPlans& plans, std::span<Value* const> inputs, const ir::Site*& site) {
  plans.reader().read(inputs, signature_, symbols_);
  const ReadyPlan* ready = plans.find(signature_);
  if (ready == nullptr) [[unlikely]] {
    const Clock::time_point began = Clock::now();
    ready = &plans.make(signature_);
    preparation_time_ += Clock::now() - began;
  }
  if (!sizes_hold(ready->plan.sizes)) [[unlikely]] {
    return execute(plans.make_unfused(), inputs, site);
  }
  return execute(*ready, inputs, site);
}

bool RegionRunner::sizes_hold(const fusion::SizeRules& rules) {
  for (const std::vector<fusion::Size>& parts : rules.sums) {
    Index sum = 0;
    for (const fusion::Size part : parts) sum += part.value(symbols_.data());
    symbols_.push_back(sum);
  }
  return std::ranges::all_of(rules.equal, [&](const auto& pair) {
    return pair.first.value(symbols_.data()) == pair.second.value(symbols_.data());
  });
}

std::span<Value> RegionRunner::execute(const ReadyPlan& ready, std::span<Value* const> inputs, const ir::Site*& site) {
  const fusion::Plan& plan = ready.plan;
  if (slots_.size() < plan.slot_count) {
    slots_.resize(plan.slot_count);
    computed_.resize(plan.slot_count);
  }
  fusion::Slot slot = 0;
  for (Value* input : inputs) slots_[slot++] = input;
  // Operators write only to the operands that are marked as last uses, and constants never are.
  for (const Value& constant : plan.constants) slots_[slot++] = const_cast<Value*>(&constant);
  const fusion::Slot first_computed = slot;
  for (; slot < plan.slot_count; ++slot) slots_[slot] = &computed_[slot];

  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    site = plan.steps[i].site;
    if (profile_ == nullptr) {
      execute(plan.steps[i], ready.steps[i]);
    } else {
      measure(plan.steps[i], ready.steps[i]);
    }
    for (const fusion::Slot finished : ready.steps[i].released) slots_[finished]->reset();
  }

  if (results_.size() < plan.outputs.size()) results_.resize(plan.outputs.size());
  for (auto output = plan.outputs.begin(); output != plan.outputs.end(); ++output) {
    const bool is_last =
        *output >= first_computed && std::find(output + 1, plan.outputs.end(), *output) == plan.outputs.end();
    results_[output - plan.outputs.begin()] = is_last ? std::move(*slots_[*output]) : Value(*slots_[*output]);
  }
  return {results_.data(), plan.outputs.size()};
}

void RegionRunner::execute(const fusion::Step& step, const ReadyPlan::Step& ready) {
  if (ready.function != nullptr) {
    launcher_.launch(step, ready.function, slots_.data(), symbols_.data());
  } else if (const auto* size = std::get_if<fusion::SizeStep>(&step.does)) {
    *slots_[step.outputs[0]] = Value(size->rows.value(symbols_.data()) * size->cols.value(symbols_.data()));
  } else {
    const Operator& op = *std::get<fusion::OperatorStep>(step.does).op;
    arguments_.clear();
    for (const fusion::Slot input : step.inputs) arguments_.push_back(slots_[input]);
    *slots_[step.outputs[0]] = op.run(Arguments(op, arguments_, ready.last_uses, context_));
  }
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
