#include "table/scan/source.h"

#include <arrow/record_batch.h>

#include <algorithm>

namespace fanfold::table {

Projection::Projection(std::span<const Source::Column> columns) {
  for (const Source::Column& column : columns) fields_.push_back(column.index);
  std::ranges::sort(fields_);
  fields_.erase(std::unique(fields_.begin(), fields_.end()), fields_.end());
  for (const Source::Column& column : columns) {
    positions_.push_back(static_cast<int>(std::ranges::lower_bound(fields_, column.index) - fields_.begin()));
  }
}

arrow::ArrayVector Projection::wanted_from(const arrow::RecordBatch& batch) const {
  arrow::ArrayVector columns;
  for (const int position : positions_) columns.push_back(batch.column(position));
  return columns;
}

void PieceList::add_unit(std::int64_t rows) {
  const int unit = unit_count_++;
  if (rows == 0) return;
  if (rows_.empty() || rows_.back() >= kBatchRows) {
    rows_.push_back(0);
    units_.emplace_back();
  }
  rows_.back() += rows;
  units_.back().push_back(unit);
}

}  // namespace fanfold::table
