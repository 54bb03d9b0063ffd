#include "runtime/spread/inputs.h"

#include "base/error.h"
#include "matrix/split/split.h"
#include "matrix/split/transpose.h"
#include "runtime/script_ranks.h"
#include "runtime/shared_variables.h"

namespace fanfold::runtime::spread {
namespace {

// Dense and with no other owner, as a whole result is made.
void make_writable(Value& value, split::Ranks& ranks) {
  const Index rows = value.matrix().rows();
  Matrix local = value.matrix().share().local;
  value.reset();
  static_cast<void>(local.mutable_data());
  value = Matrix::of(rows, local.cols(), std::make_unique<split::Share>(ranks, local, 0, false));
}

}  // namespace

SplitInputs::SplitInputs(const ParallelLoop& loop, Value* frame, const Iterations& iterations, Context& context)
    : loop_(loop), history_(*loop.history), frame_(frame) {
  std::vector<std::size_t> sliced;
  std::set<std::size_t> whole;
  for (std::size_t i = 0; i < loop.captured.size(); ++i) {
    Value& value = frame[loop.captured[i]];
    if (!split::holds_split(value)) continue;
    const auto slices = history_.slices.of.find(history_.roles.captured[i]);
    const bool is_only_measured = slices != history_.slices.of.end() && slices->second.empty();
    if (is_only_measured) continue;
    if (slices != history_.slices.of.end()) split::settle(value);
    if (!split::holds_split(value)) continue;
    if (can_partition(i)) {
      sliced.push_back(i);
    } else {
      whole.insert(i);
    }
  }
  if (!sliced.empty()) partition(sliced, iterations, context);
  if (!partitioning_) whole.insert(sliced.begin(), sliced.end());

  for (const std::size_t i : whole) {
    Value& value = frame[loop.captured[i]];
    if (as_result(i) == nullptr) originals_.emplace_back(loop.captured[i], value);
    value = split::gathered(value, "parfor");
    note(i, "gathered");
  }
}

void SplitInputs::restore() {
  for (auto& [slot, value] : std::exchange(originals_, {})) frame_[slot] = std::move(value);
}

bool SplitInputs::can_partition(std::size_t captured) const {
  const Value& value = frame_[loop_.captured[captured]];
  const ir::Parfor::Result* result = as_result(captured);
  return loop_.plan->partitions_data.value_or(true) && history_.slices.of.contains(history_.roles.captured[captured]) &&
         value.is(Kind::matrix) && split::is_split_by_rows(value.matrix()) &&
         (result == nullptr || (result->merge == ir::Parfor::Result::Merge::in_place && !stays_sparse(value)));
}

const ir::Parfor::Result* SplitInputs::as_result(std::size_t captured) const {
  const auto& results = loop_.plan->results;
  const auto found = std::ranges::find(results, history_.roles.captured[captured], &ir::Parfor::Result::variable);
  return found == results.end() ? nullptr : &*found;
}

void SplitInputs::partition(const std::vector<std::size_t>& captured, const Iterations& iterations, Context& context) {
  for (const std::size_t i : captured) {
    if (as_result(i) != nullptr) make_writable(frame_[loop_.captured[i]], *context.ranks);
  }
  const std::vector<ir::Variable>& variables = history_.roles.captured;
  const auto value_of = [&](ir::Variable variable) -> const Value& {
    return frame_[loop_.captured[std::ranges::lower_bound(variables, variable) - variables.begin()]];
  };
  Partitioning& partitioning =
      partitioning_.emplace(*context.ranks, *collectives_of(context), iterations, Reach(history_.slices, value_of));
  for (const std::size_t i : captured)
    partitioning.add(frame_[loop_.captured[i]].matrix(), as_result(i) != nullptr, history_.slices.of.at(variables[i]));
  if (!partitioning.plan()) return partitioning_.reset();

  for (const std::size_t i : captured) {
    const auto moves_along = [&](std::size_t dimension) { return history_.slices.move_along(variables[i], dimension); };
    note(i, moves_along(0) ? "by rows" : moves_along(1) ? "by columns" : "by rows and by columns");
  }
}

void SplitInputs::note(std::size_t captured, std::string_view decision) {
  decisions_ += text(", {} {}", loop_.function->display_name(history_.roles.captured[captured]), decision);
}

}  // namespace fanfold::runtime::spread
