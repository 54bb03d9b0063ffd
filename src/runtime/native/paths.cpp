#include "runtime/native/paths.h"

#include <algorithm>

namespace fanfold::runtime::native {

SlotStates Paths::enter(const Value* frame, const Context& context) {
  SlotStates slots;
  std::vector<bool>& matrices = translation_.kernel.has_one_column;
  for (const Register slot : live_.front()) {
    const Holds holds = holds_of(frame[slot], context);
    const bool is_in_frame = holds > Holds::cell;
    const int number = is_in_frame ? static_cast<int>(matrices.size()) : variable_of(slot);
    translation_.inputs.push_back({slot, holds, number});
    slots[slot] = {.kinds = {holds}, .referent = is_in_frame ? number : -1, .is_changed = false};
    if (is_in_frame) {
      matrices.push_back(holds == Holds::column);
    } else {
      steps_.set(number + 1, steps_.constant(static_cast<double>(holds)));
    }
  }
  return slots;
}

int Paths::way_to(std::uint32_t target, const SlotStates& slots) {
  const SlotStates arriving = live_at(target, slots);
  if (target < loop_.end && joins_.try_emplace(target, arriving).first->second.merge(arriving)) return label_of(target);
  const int label = steps_.new_label();
  add_exit(label, target, arriving);
  return label;
}

int Paths::label_of(std::uint32_t position) {
  const auto [entry, is_new] = labels_.try_emplace(position);
  if (is_new) entry->second = steps_.new_label();
  return entry->second;
}

const SlotStates* Paths::join_at(std::uint32_t position) {
  if (!joins_.contains(position)) return nullptr;
  steps_.place(label_of(position));
  return &joins_.at(position);
}

void Paths::add_exit(int label, std::uint32_t position, const SlotStates& slots) {
  exit_labels_.push_back(label);
  translation_.exits.push_back(
      slots.exit(position, translation_.inputs, [&](Register slot) { return variable_of(slot); }));
}

void Paths::finish() {
  using Does = StepWriter::Does;
  for (int number = 0; number < std::ssize(exit_labels_); ++number) {
    steps_.place(exit_labels_[number]);
    for (const Translation::Exit::Saved& saved : translation_.exits[number].saved) {
      steps_.add({.does = Does::save, .number = saved.variable});
      if (!saved.kinds.is_certain()) steps_.add({.does = Does::save, .number = saved.variable + 1});
    }
    steps_.add({.does = Does::leave, .number = number});
  }
  translation_.kernel.variables = 2 * static_cast<int>(variables_.size());
  translation_.kernel.steps = steps_.take_steps();
}

Translation::Input& Paths::input_of(int referent) {
  return *std::ranges::find_if(translation_.inputs, [&](const Translation::Input& input) {
    return input.holds > Holds::cell && input.number == referent;
  });
}

}  // namespace fanfold::runtime::native
