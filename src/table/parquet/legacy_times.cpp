#include "table/parquet/legacy_times.h"

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

namespace fanfold::table {
namespace {

std::vector<int> legacy_columns(const parquet::ParquetFileReader& file) {
  const parquet::SchemaDescriptor& schema = *file.metadata()->schema();
  std::vector<int> columns;
  for (int at = 0; at < schema.num_columns(); ++at) {
    if (schema.Column(at)->physical_type() == parquet::Type::INT96) columns.push_back(at);
  }
  return columns;
}

bool fits_nanoseconds(const parquet::Int96& time) {
  constexpr std::int64_t kMostDays = 106'750;  // on either side of 1970
  return std::abs(std::int64_t{time.value[2]} - parquet::kJulianToUnixEpochDays) <= kMostDays;
}

bool all_fit_nanoseconds(parquet::Int96Reader& column) {
  constexpr std::int64_t kAtOnce = 4096;
  std::vector<std::int16_t> definitions(kAtOnce);
  std::vector<std::int16_t> repetitions(kAtOnce);
  std::vector<parquet::Int96> times(kAtOnce);
  for (std::int64_t count = 0;
       column.ReadBatch(kAtOnce, definitions.data(), repetitions.data(), times.data(), &count) > 0;) {
    if (!std::ranges::all_of(std::span(times).first(count), fits_nanoseconds)) return false;
  }
  return true;
}

}  // namespace

bool legacy_times_fit_nanoseconds(parquet::ParquetFileReader& file) {
  for (const int column : legacy_columns(file)) {
    for (int group = 0; group < file.metadata()->num_row_groups(); ++group) {
      if (!all_fit_nanoseconds(static_cast<parquet::Int96Reader&>(*file.RowGroup(group)->Column(column)))) return false;
    }
  }
  return true;
}

bool has_legacy_times(const parquet::ParquetFileReader& file) { return !legacy_columns(file).empty(); }

}  // namespace fanfold::table
