#pragma once

#include <span>
#include <vector>

#include "jobs/apply/design.h"
#include "jobs/apply/input.h"
#include "jobs/apply/series.h"

namespace fanfold::jobs {

// One thread's means of turning a group's records into what the function takes. Everything here throws GroupFault.
class GroupArguments {
 public:
  using Records = std::span<const shuffle::Record>;

  GroupArguments(const Call& call, const ApplyInput& input, Design& design);

  // Comes first for each group, with its records from the tables of --with.
  void load_models(Records side_records);
  // Those of a series' steps that the model's state has not seen, or all of them if no state is carried on.
  [[nodiscard]] Records after_fit(Records steps, Series& series) const;
  // `series` is null without --time. The result may be moved from.
  std::span<Value> gather(Records side_records, Records rows, Series* series);

 private:
  [[nodiscard]] Records records_of(std::size_t side, Records side_records) const;
  void find_rows(std::size_t side, Records records, Series* series);

  const Call& call_;
  const ApplyInput& input_;
  Design& design_;
  bool looks_ahead_ = false;  // some output's rows are future steps
  std::vector<std::size_t> matrix_positions_;
  std::vector<std::size_t> stored_positions_;
  std::vector<Value> values_;
  std::optional<double> next_time_;  // after the fit of the group's model, as a matrix holds it
  std::vector<shuffle::Record> sorted_;
  std::vector<shuffle::Record> side_rows_;
  std::vector<std::optional<std::int64_t>> times_;
};

}  // namespace fanfold::jobs
