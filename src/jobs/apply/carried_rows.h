#pragma once

#include "jobs/apply/results.h"
#include "table/rows/row_codec.h"

namespace fanfold::jobs {

// For --per-row on a table whose blocks are spread over ranks. The rank that writes a part cannot read the part's input
// rows again, so a shuffle of their own brings them there.
class CarriedRows {
 public:
  // All ranks construct it at once, and send the rows that they hold.
  CarriedRows(const table::Scan& scan, const ResultRouting& routing, bool all_to_first_rank, const Budget& budget,
              TableRank& rank);

  // Gives `consume` a part's rows in order. Any threads may read different parts at once, each part once.
  void read(std::uint32_t part, table::Scan::Consume consume);

 private:
  void insert(std::int64_t first_row, const arrow::ArrayVector& columns);

  const ResultRouting& routing_;
  table::RowCodec codec_;
  shuffle::Shuffler shuffler_;
};

}  // namespace fanfold::jobs
