#pragma once

#include <optional>

#include "jobs/apply/input.h"
#include "jobs/apply/results.h"
#include "jobs/apply/shape.h"
#include "jobs/common/rank_destination.h"
#include "table/keys/codec.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

// The table that a job's results become.
class Output {
 public:
  // Finds out before the work whatever would keep the results from being written. The arguments must outlive it.
  Output(RankDestination& destination, table::Dataset& dataset, const ApplyInput& input, const Call& call,
         const ApplyOptions& options, TableRank& rank);

  [[nodiscard]] const ResultRouting& routing() const { return routing_; }

  [[nodiscard]] std::int64_t rows(const Tally& tally) const;
  // The parts that this rank's store has. All ranks call it at once. `tally` is the whole job's.
  void write(shuffle::ChunkStore& store, const Tally& tally) const;

 private:
  class Writing;

  [[nodiscard]] const arrow::FieldVector& leading_fields() const;

  RankDestination& destination_;
  const table::KeyCodec& key_codec_;
  const std::optional<TimeAxis>& time_axis_;
  const Call& call_;
  TableRank& rank_;
  Reporter& reporter_;
  Shape shape_;
  std::string description_;
  std::optional<table::Scan> whole_input_;  // for per_row, which reads the input again rather than hold it
  bool input_is_in_memory_;
  bool input_is_spread_;
  ResultRouting routing_;
};

}  // namespace fanfold::jobs
