#pragma once

#include <optional>

#include "base/progress.h"
#include "jobs/apply/shape.h"
#include "table/keys/codec.h"
#include "table/scan/dataset.h"
#include "table/write/destination.h"

namespace fanfold::jobs {

// The table that a job's results become.
class Output {
 public:
  // Finds out before the work whatever would keep the results from being written. The arguments must outlive it.
  Output(table::Destination& destination, table::Dataset& dataset, const table::KeyCodec& key_codec, const Call& call,
         const ApplyOptions& options, const table::Warn& warn);

  void write(const Results& results, std::int64_t input_rows, Progress& progress) const;

 private:
  [[nodiscard]] const arrow::FieldVector& leading_fields() const;

  table::Destination& destination_;
  const table::KeyCodec& key_codec_;
  const Call& call_;
  const ApplyOptions& options_;
  const table::Warn& warn_;
  Shape shape_;
  std::optional<table::Scan> whole_input_;  // for per_row, which reads the input again rather than hold it
};

}  // namespace fanfold::jobs
