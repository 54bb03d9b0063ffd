#pragma once

namespace parquet {
class ParquetFileReader;
}

namespace fanfold::table {

// Whether the timestamps that Spark and Impala store in 96 bits all fit 64 bits of nanoseconds. Arrow reads them so,
// and would silently wrap a date such as 9999-12-31. Throws ParquetException.
bool legacy_times_fit_nanoseconds(parquet::ParquetFileReader& file);

bool has_legacy_times(const parquet::ParquetFileReader& file);

}  // namespace fanfold::table
