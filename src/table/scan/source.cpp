#include "table/scan/source.h"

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

arrow::ArrayVector Projection::wanted_from(const arrow::ArrayVector& delivered) const {
  arrow::ArrayVector columns;
  for (const int position : positions_) columns.push_back(delivered[position]);
  return columns;
}

}  // namespace fanfold::table
