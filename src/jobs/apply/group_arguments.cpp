#include "jobs/apply/group_arguments.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "jobs/apply/group_fault.h"

namespace fanfold::jobs {

GroupArguments::GroupArguments(const Call& call, const ApplyInput& input, Design& design)
    : call_(call), input_(input), design_(design), values_(call.matrices().size() + call.stored().size()) {
  for (const BoundMatrix& matrix : call.matrices())
    matrix_positions_.push_back(call.argument_position(matrix.parameter));
  for (const StoredArgument& each : call.stored()) stored_positions_.push_back(call.argument_position(each.parameter));
  for (std::size_t output = 0; output < call.signature().outputs.size(); ++output) {
    looks_ahead_ |= call.declares(output, dml::RowMeaning::Of::future_steps);
  }
}

GroupArguments::Records GroupArguments::records_of(std::size_t side, Records side_records) const {
  const auto table_of = [&](shuffle::Record record) -> std::size_t { return input_.tag(record).table; };
  return std::ranges::equal_range(side_records, side + 1, {}, table_of);
}

void GroupArguments::load_models(Records side_records) {
  design_.begin_group();
  for (std::size_t side = 0; side < input_.sides().size(); ++side) {
    const SideInput& table = input_.sides()[side];
    if (!table.holds_models()) continue;
    const Records models = records_of(side, side_records);
    if (models.empty()) fail<GroupFault>("`{}` has no model for this key", table.path());
    if (models.size() > 1) {
      fail<GroupFault>("`{}` has {} for this key, but a model file must have one", table.path(),
                       counted(std::ssize(models), "row"));
    }
    std::string_view model = input_.layout().tail(models.front());
    ModelRows::open(model);
    for (std::size_t at = 0; at < stored_positions_.size(); ++at) {
      const StoredArgument& argument = call_.stored()[at];
      if (argument.side == side)
        values_[stored_positions_[at]] = design_.follow_model(ModelRows::take(model), argument);
    }
    if (call_.continuation() && call_.continuation()->times.side == side) {
      const Matrix times = ModelRows::take(model);
      next_time_ = times.size() > 0 ? std::optional(times.data()[0]) : std::nullopt;
    }
  }
}

GroupArguments::Records GroupArguments::after_fit(Records steps, Series& series) const {
  const std::optional<Continuation>& continuation = call_.continuation();
  if (!continuation || !next_time_ || steps.empty()) return steps;
  const std::string& path = input_.sides()[continuation->times.side].path();
  return steps.last(series.steps_since(*next_time_, steps.size(), continuation->takes_rows, path));
}

// Leaves the start of each row's values in `side_rows_`.
void GroupArguments::find_rows(std::size_t side, Records records, Series* series) {
  const SideInput& table = input_.sides()[side];
  const auto order_of = [&](shuffle::Record record) { return table.order_in(input_.layout().tail(record)); };
  if (table.is_ordered() && !std::ranges::is_sorted(records, {}, order_of)) {
    sorted_.assign(records.begin(), records.end());
    std::ranges::stable_sort(sorted_, {}, order_of);
    records = sorted_;
  }
  if (looks_ahead_ && records.empty()) fail<GroupFault>("`{}` has no rows for this key", table.path());
  if (looks_ahead_ && table.is_ordered() && series != nullptr) {
    times_.clear();
    for (const shuffle::Record record : records) times_.push_back(TimeAxis::time_in(order_of(record)));
    records = records.subspan(series->skip_past(times_, table.path()));
  }
  side_rows_.clear();
  for (const shuffle::Record record : records) side_rows_.push_back(input_.layout().tail(record).begin());
}

std::span<Value> GroupArguments::gather(Records side_records, Records rows, Series* series) {
  design_.follow_rows(rows);
  std::optional<std::size_t> found_side;
  for (std::size_t at = 0; at < matrix_positions_.size(); ++at) {
    const BoundMatrix& matrix = call_.matrices()[at];
    if (matrix.side && std::exchange(found_side, matrix.side) != matrix.side) {
      find_rows(*matrix.side, records_of(*matrix.side, side_records), series);
    }
    values_[matrix_positions_[at]] = design_.gather(matrix, matrix.side ? side_rows_ : rows);
  }
  return values_;
}

}  // namespace fanfold::jobs
