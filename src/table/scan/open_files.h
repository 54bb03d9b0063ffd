#pragma once

#include <vector>

#include "fanfold/csv_options.h"
#include "table/scan/dataset_file.h"
#include "table/scan/input_paths.h"
#include "table/scan/spool.h"

namespace fanfold::table {

// Opens each far enough to know its columns. For CSV that takes a pass over the file, so with a crew one rank makes it
// and tells the others. Throws InputError. The spool, the options and the crew must outlive the files.
std::vector<DatasetFile> open_files(std::vector<InputPath> paths, Spool& spool, const CsvOptions& csv, const Warn& warn,
                                    Crew* crew);

}  // namespace fanfold::table
