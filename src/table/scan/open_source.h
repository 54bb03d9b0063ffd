#pragma once

#include <memory>

#include "fanfold/csv_options.h"
#include "table/scan/input_file.h"
#include "table/scan/source.h"

// Each reads enough of the file to know its columns' names, and throws InputError if it is damaged.
namespace fanfold::table {

std::unique_ptr<Source> open_parquet(InputFile file);
std::unique_ptr<Source> open_arrow_file(const InputFile& file);
std::unique_ptr<Source> open_arrow_stream(const InputFile& file);
std::unique_ptr<Source> open_csv(const InputFile& file, const CsvOptions& options);

}  // namespace fanfold::table
