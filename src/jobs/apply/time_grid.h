#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "jobs/apply/time_axis.h"

namespace fanfold::jobs {

// The times at which one series has its steps. Days and months follow the calendar and the clock of the column's zone.
// Everything here throws GroupFault for a time beyond the calendar or the column's type.
class TimeGrid {
 public:
  using Step = __int128;

  explicit TimeGrid(const TimeAxis& axis) : axis_(axis) {}

  // Lays the grid through the start of these ascending times, of which there is at least one.
  void fit(std::span<const std::int64_t> times);
  // Makes later steps keep the hour of this one, where a fixed offset has hidden a change of the clocks.
  void continue_from(Step step, std::int64_t time);

  // Empty if the time lies between steps.
  [[nodiscard]] std::optional<Step> step_of(std::int64_t time);
  [[nodiscard]] std::int64_t time_at(Step step);

 private:
  using Ticks = __int128;

  [[nodiscard]] Ticks local_of(std::int64_t time);
  [[nodiscard]] Ticks instant_of(Ticks local) const;
  [[nodiscard]] Ticks local_at(Step step) const;
  [[nodiscard]] std::chrono::year_month_day date_of(Ticks local) const;
  [[nodiscard]] bool is_at(Step step, std::int64_t time, Ticks local) const;

  const TimeAxis& axis_;
  std::chrono::sys_info period_{};  // of the zone, around the time last looked up
  Ticks origin_ = 0;                // step 0, on the local clock unless steps are in ticks
  Ticks time_of_day_ = 0;
  Step first_month_ = 0;
  unsigned day_of_month_ = 1;  // or the last, in months that are shorter
};

}  // namespace fanfold::jobs
