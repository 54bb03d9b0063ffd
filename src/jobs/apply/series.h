#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "jobs/apply/input.h"
#include "jobs/apply/time_grid.h"

namespace fanfold::jobs {

// One thread's means of treating group after group as a time series. Everything here throws GroupFault.
class Series {
 public:
  using Records = std::span<const shuffle::Record>;

  // `memory` is for the rows that fill a group's gaps.
  Series(const ApplyInput& input, std::size_t memory);

  // Checks the spacing of records in time order, and gives one for every step. They are valid until the next call.
  Records regular(Records records);

  // The rest are about the last series.
  // The times of its next steps, valid until the next call.
  std::span<const std::int64_t> future(Index steps);
  // How many of these ascending times of the table at `path` are past. The others must be the next steps.
  std::size_t skip_past(std::span<const std::optional<std::int64_t>> times, const std::string& path);
  // How many of its `steps` are from `next` on, the time after the fit of the model at `path`, as a matrix holds it.
  std::size_t steps_since(double next, std::size_t steps, bool may_be_any, const std::string& path);

 private:
  struct Gap {
    std::size_t before;  // the row that ends it
    TimeGrid::Step first;
    std::int64_t steps;
  };

  void read_times(Records records);
  std::int64_t find_gaps();
  void add_gap(std::size_t before, TimeGrid::Step first, TimeGrid::Step steps, std::int64_t& missing);
  Records fill_gaps(Records records, std::int64_t missing);
  void write_filler(char* out, shuffle::Record previous, TimeGrid::Step step);
  [[nodiscard]] const std::string& name() const;

  const ApplyInput& input_;
  const TimeAxis& axis_;
  std::size_t memory_;
  TimeGrid grid_;
  std::vector<std::int64_t> times_;
  TimeGrid::Step last_step_ = 0;
  std::vector<Gap> gaps_;
  std::vector<char> fillers_;
  std::vector<shuffle::Record> filled_;
  std::vector<std::int64_t> future_;
};

}  // namespace fanfold::jobs
