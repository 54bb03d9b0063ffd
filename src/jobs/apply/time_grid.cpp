#include "jobs/apply/time_grid.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "jobs/apply/group_fault.h"

namespace fanfold::jobs {
namespace {

namespace chrono = std::chrono;
using Unit = TimeAxis::Unit;
using Wide = __int128;

constexpr int kMostYears = 30'000;
constexpr int kSecondsPerHour = 3600;

Wide floor_of(Wide dividend, Wide divisor) { return (dividend / divisor) - (dividend % divisor < 0 ? 1 : 0); }
Wide nearest(Wide dividend, Wide divisor) { return floor_of(dividend + (divisor / 2), divisor); }
Wide magnitude(Wide value) { return value < 0 ? -value : value; }

Wide month_number(chrono::year_month_day date) {
  return (static_cast<int>(date.year()) * 12) + static_cast<int>(static_cast<unsigned>(date.month())) - 1;
}

void require_in_calendar(Wide years, const TimeAxis& axis) {
  if (magnitude(years) > kMostYears) fail<GroupFault>("`{}` runs beyond the calendar", axis.field->name());
}

}  // namespace

void TimeGrid::fit(std::span<const std::int64_t> times) {
  origin_ = times.front();
  if (axis_.unit == Unit::ticks) return;
  origin_ = local_of(times.front());
  // The first time may stand in for one that the clocks skipped.
  if (axis_.zone != nullptr && times.size() > 1 &&
      floor_of(times.front(), axis_.ticks_per_second) - period_.begin.time_since_epoch().count() < kSecondsPerHour) {
    origin_ = local_of(times[1]);
  }
  if (axis_.unit == Unit::local_days) return;

  time_of_day_ = origin_ - (floor_of(origin_, axis_.ticks_per_day) * axis_.ticks_per_day);
  first_month_ = month_number(date_of(origin_));
  // Only a month's last day can stand for a later one, so the first that is none settles the day.
  day_of_month_ = 31;
  for (const std::int64_t time : times) {
    const chrono::year_month_day date = date_of(local_of(time));
    if (date.day() == (date.year() / date.month() / chrono::last).day()) continue;
    const bool may_be_cut_short = static_cast<unsigned>(date.day()) >= 28;
    day_of_month_ = static_cast<unsigned>(may_be_cut_short ? date.day() : date_of(origin_).day());
    break;
  }
}

void TimeGrid::continue_from(Step step, std::int64_t time) {
  if (axis_.unit == Unit::ticks || !axis_.fixed_offset) return;
  const Ticks shift = local_of(time) - local_at(step);
  origin_ += shift;
  time_of_day_ += shift;
}

TimeGrid::Ticks TimeGrid::local_of(std::int64_t time) {
  chrono::seconds offset = axis_.fixed_offset.value_or(chrono::seconds(0));
  if (axis_.zone != nullptr) {
    require_in_calendar(time / axis_.ticks_per_day / 365, axis_);
    const chrono::sys_seconds instant{chrono::seconds(floor_of(time, axis_.ticks_per_second))};
    if (instant < period_.begin || instant >= period_.end) period_ = axis_.zone->get_info(instant);
    offset = period_.offset;
  }
  return Ticks{time} + (offset.count() * axis_.ticks_per_second);
}

// A time that comes twice is the earlier, and one that was skipped moves on with the clocks.
TimeGrid::Ticks TimeGrid::instant_of(Ticks local) const {
  chrono::seconds offset = axis_.fixed_offset.value_or(chrono::seconds(0));
  if (axis_.zone != nullptr) {
    require_in_calendar(local / axis_.ticks_per_day / 365, axis_);
    const chrono::local_seconds on_clock{chrono::seconds(floor_of(local, axis_.ticks_per_second))};
    offset = axis_.zone->get_info(on_clock).first.offset;
  }
  return local - (offset.count() * axis_.ticks_per_second);
}

// The date whose step is nearest, which an hour's shift around midnight does not change.
chrono::year_month_day TimeGrid::date_of(Ticks local) const {
  const Wide days = nearest(local - time_of_day_, axis_.ticks_per_day);
  require_in_calendar(days / 365, axis_);
  return chrono::sys_days(chrono::days(days));
}

TimeGrid::Ticks TimeGrid::local_at(Step step) const {
  if (axis_.unit != Unit::months) return origin_ + (step * axis_.step);
  const Wide months = first_month_ + (step * axis_.step);
  const Wide year = floor_of(months, 12);
  require_in_calendar(year, axis_);
  const auto month = chrono::year(static_cast<int>(year)) / static_cast<int>(months - (12 * year) + 1);
  const chrono::sys_days day = month / std::min(chrono::day(day_of_month_), (month / chrono::last).day());
  return (Ticks{day.time_since_epoch().count()} * axis_.ticks_per_day) + time_of_day_;
}

bool TimeGrid::is_at(Step step, std::int64_t time, Ticks local) const {
  const Ticks expected = local_at(step);
  if (local == expected) return true;
  if (axis_.fixed_offset) return magnitude(local - expected) == kSecondsPerHour * axis_.ticks_per_second;
  return axis_.zone != nullptr && instant_of(expected) == time;
}

std::optional<TimeGrid::Step> TimeGrid::step_of(std::int64_t time) {
  if (axis_.unit == Unit::ticks) {
    return (time - origin_) % axis_.step == 0 ? std::optional((time - origin_) / axis_.step) : std::nullopt;
  }
  const Ticks local = local_of(time);
  const Step step =
      nearest(axis_.unit == Unit::months ? month_number(date_of(local)) - first_month_ : local - origin_, axis_.step);
  return is_at(step, time, local) ? std::optional(step) : std::nullopt;
}

std::int64_t TimeGrid::time_at(Step step) {
  const Ticks time = axis_.unit == Unit::ticks ? local_at(step) : instant_of(local_at(step));
  if (time > axis_.latest) {
    fail<GroupFault>("`{}` runs beyond what its type {} can hold", axis_.field->name(),
                     axis_.field->type()->ToString());
  }
  return static_cast<std::int64_t>(time);
}

}  // namespace fanfold::jobs
