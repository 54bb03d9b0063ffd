#pragma once

#include <optional>

#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "jobs/apply/shape.h"
#include "jobs/common/budget.h"
#include "jobs/common/reporter.h"
#include "table/keys/codec.h"
#include "table/scan/dataset.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// The table that a job's results become.
class Output {
 public:
  // Finds out before the work whatever would keep the results from being written. The arguments must outlive it.
  Output(table::Destination& destination, table::Dataset& dataset, const ApplyInput& input, const Call& call,
         const ApplyOptions& options, Reporter& reporter);

  [[nodiscard]] const ResultRouting& routing() const { return routing_; }

  [[nodiscard]] std::int64_t rows(const Tally& tally) const;
  // Every rank calls it at once, for the parts that its store has. `budget` is the whole job's.
  void write(shuffle::ChunkStore& store, const Tally& tally, const Budget& budget, int ranks) const;

 private:
  class Writing;

  [[nodiscard]] const arrow::FieldVector& leading_fields() const;

  table::Destination& destination_;
  const table::KeyCodec& key_codec_;
  const std::optional<TimeAxis>& time_axis_;
  const Call& call_;
  Reporter& reporter_;
  Shape shape_;
  std::string description_;
  std::optional<table::Scan> whole_input_;  // for per_row, which reads the input again rather than hold it
  std::vector<std::int64_t> first_pieces_;  // of each of its parts, and then the end
  ResultRouting routing_;
};

}  // namespace fanfold::jobs
