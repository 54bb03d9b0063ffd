#include "jobs/apply/series.h"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/printable.h"
#include "jobs/apply/group_costs.h"
#include "jobs/apply/group_fault.h"
#include "jobs/common/column_selection.h"
#include "table/keys/encoding.h"

namespace fanfold::jobs {
namespace {

// Twenty years of minutes. More is a wrong date or step, however much memory there is.
constexpr std::int64_t kMostFilled = 10'000'000;

}  // namespace

Series::Series(const ApplyInput& input, std::size_t memory)
    : input_(input), axis_(*input.time_axis()), memory_(memory), grid_(axis_) {}

const std::string& Series::name() const { return axis_.field->name(); }

Series::Records Series::regular(Records records) {
  read_times(records);
  if (times_.empty()) return records;
  grid_.fit(times_);
  const std::int64_t missing = find_gaps();
  if (missing > 0) records = fill_gaps(records, missing);
  grid_.continue_from(last_step_, times_.back());
  return records;
}

void Series::read_times(Records records) {
  times_.clear();
  for (const shuffle::Record record : records) {
    const std::string_view key = input_.layout().order(record);
    const std::optional<std::int64_t> time = TimeAxis::time_in(key);
    if (!time && key.front() != table::encoding::kNull) fail<GroupFault>("`{}` is 2^63 or more in a row", name());
    if (!time) fail<GroupFault>("`{}` is null in a row; --drop-nulls leaves such rows out", name());
    times_.push_back(*time);
  }
}

std::int64_t Series::find_gaps() {
  gaps_.clear();
  std::int64_t missing = 0;
  const bool is_even = axis_.unit == TimeAxis::Unit::ticks;
  for (std::size_t row = 0; row < times_.size(); ++row) {
    if (is_even && row > 0 && TimeGrid::Step{times_[row]} - times_[row - 1] == axis_.step) [[likely]] {
      ++last_step_;
      continue;
    }
    const std::optional<TimeGrid::Step> step = grid_.step_of(times_[row]);
    if (!step) {
      fail<GroupFault>("`{}` {} is not a whole number of steps of {} from {}", name(), axis_.describe(times_[row]),
                       axis_.step_text, axis_.describe(times_[row == 0 && times_.size() > 1 ? 1 : 0]));
    }
    if (row > 0 && *step == last_step_) fail<GroupFault>("two rows have `{}` {}", name(), axis_.describe(times_[row]));
    if (row > 0 && *step > last_step_ + 1) add_gap(row, last_step_ + 1, *step - last_step_ - 1, missing);
    last_step_ = *step;
  }
  return missing;
}

void Series::add_gap(std::size_t before, TimeGrid::Step first, TimeGrid::Step steps, std::int64_t& missing) {
  if (gaps_.empty()) {
    const auto& rules = input_.fill_rules();
    if (const auto rule = std::ranges::find(rules, FillRule::From::nothing, &FillRule::from); rule != rules.end()) {
      fail<GroupFault>("no row has `{0}` {1}; fill such gaps with --fill {2}=VALUE or --fill {2}=previous", name(),
                       axis_.describe(grid_.time_at(first)), shell_word(spelt_for_list(rule->column)));
    }
  }
  if (missing + steps > kMostFilled) {
    fail<GroupFault>("filling the gap in `{}` from {} to {} by steps of {} would add more than {}", name(),
                     axis_.describe(times_[before - 1]), axis_.describe(times_[before]), axis_.step_text,
                     counted(kMostFilled, "row"));
  }
  gaps_.push_back({before, first, static_cast<std::int64_t>(steps)});
  missing += gaps_.back().steps;
}

Series::Records Series::fill_gaps(Records records, std::int64_t missing) {
  const std::size_t head_bytes = input_.layout().head_bytes;
  if (const std::size_t cost = missing * (head_bytes + GroupCosts(input_).per_row); cost > memory_) {
    fail<GroupTooLarge>(
        "the {} that would fill the gaps in `{}` from {} to {} need {}, and --memory leaves {}; raise it",
        counted(missing, "row"), name(), axis_.describe(times_.front()), axis_.describe(times_.back()), size_text(cost),
        size_text(memory_));
  }
  fillers_.resize(missing * head_bytes);
  filled_.clear();
  char* filler = fillers_.data();
  auto next = records.begin();
  for (const Gap& gap : gaps_) {
    const auto end = records.begin() + static_cast<std::ptrdiff_t>(gap.before);
    filled_.insert(filled_.end(), std::exchange(next, end), end);
    for (std::int64_t step = 0; step < gap.steps; ++step, filler += head_bytes) {
      write_filler(filler, records[gap.before - 1], gap.first + step);
      filled_.push_back(filler);
    }
  }
  filled_.insert(filled_.end(), next, records.end());
  return filled_;
}

// A filler is only a record's head.
void Series::write_filler(char* out, shuffle::Record previous, TimeGrid::Step step) {
  for (const FillRule& rule : input_.fill_rules()) {
    const double value = rule.from == FillRule::From::time ? axis_.as_number(grid_.time_at(step)) : rule.value;
    std::memcpy(out, rule.from == FillRule::From::previous ? previous : reinterpret_cast<const char*>(&value),
                sizeof value);
    out += sizeof value;
    previous += sizeof value;
  }
  const RowTag tag{.dropped = 1};
  if (input_.is_tagged()) std::memcpy(out, &tag, sizeof tag);
}

std::span<const std::int64_t> Series::future(Index steps) {
  if (times_.empty() && steps > 0) fail<GroupFault>("the group has no rows, so its future steps have no `{}`", name());
  future_.clear();
  for (Index ahead = 1; ahead <= steps; ++ahead) future_.push_back(grid_.time_at(last_step_ + ahead));
  return future_;
}

std::size_t Series::steps_since(double next, std::size_t steps, bool may_be_any, const std::string& path) {
  const auto time_back = [&](std::size_t back) { return grid_.time_at(last_step_ + 1 - TimeGrid::Step{back}); };
  const auto lead_of = [&](std::size_t back) { return axis_.as_number(time_back(back)) - next; };
  // Where a fixed offset hides the change for summer, a day's time may be an hour off.
  const double slack = axis_.fixed_offset && axis_.unit != TimeAxis::Unit::ticks ? 3600 : 0;
  const auto backs = std::views::iota(std::size_t{0}, steps);
  const auto since = static_cast<std::size_t>(
      std::ranges::partition_point(backs, [&](std::size_t back) { return lead_of(back) > slack + 1e-3; }) -
      backs.begin());
  const bool meets = std::abs(lead_of(since)) <= slack + 1e-3;
  if (meets && (since == 0 || may_be_any)) return since;
  if (meets) {
    fail<GroupFault>(
        "the rows from `{}` {} on are newer than the model in `{}`; bind them as the fit did, or leave "
        "them out",
        name(), axis_.describe(time_back(since)), path);
  }
  fail<GroupFault>("the model in `{}` goes on at `{}` {}, which is not a step from {} to {}", path, name(),
                   axis_.describe(axis_.from_number(next)), axis_.describe(times_.front()),
                   axis_.describe(time_back(0)));
}

std::size_t Series::skip_past(std::span<const std::optional<std::int64_t>> times, const std::string& path) {
  if (times_.empty()) fail<GroupFault>("the group has no rows, so its future steps have no `{}`", name());
  std::size_t past = 0;
  TimeGrid::Step expected = last_step_ + 1;
  for (const std::optional<std::int64_t> time : times) {
    if (!time) fail<GroupFault>("`{}` has a row whose `{}` is null, or finer than the input's", path, name());
    if (*time <= times_.back()) {
      ++past;
      continue;
    }
    const std::optional<TimeGrid::Step> step = grid_.step_of(*time);
    if (!step) {
      fail<GroupFault>("`{}` has `{}` {}, which is not a whole number of steps of {} from {}", path, name(),
                       axis_.describe(*time), axis_.step_text, axis_.describe(times_.back()));
    }
    if (*step < expected) fail<GroupFault>("`{}` has two rows with `{}` {}", path, name(), axis_.describe(*time));
    if (*step > expected) break;
    ++expected;
  }
  const auto found = static_cast<std::size_t>(expected - last_step_ - 1);
  if (found == 0 || past + found < times.size()) {
    fail<GroupFault>("`{}` has no row with `{}` {}", path, name(), axis_.describe(grid_.time_at(expected)));
  }
  return past;
}

}  // namespace fanfold::jobs
