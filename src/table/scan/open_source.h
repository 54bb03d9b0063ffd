#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/scan/input_file.h"
#include "table/scan/source.h"

namespace fanfold::table {

struct OpenedSource {
  std::unique_ptr<Source> source;
  std::vector<std::string> column_names;
  std::vector<std::string> warnings;  // what the user should know about how the file is being read
};

// Each reads enough of the file to know its columns' names, and throws InputError if it is damaged. The spool and the
// options must outlive the source.
OpenedSource open_parquet(const InputFile& file, Spool& spool);
OpenedSource open_ipc(const InputFile& file, Spool& spool);
OpenedSource open_csv(const InputFile& file, Spool& spool, const CsvOptions& options, WireWriter* notes = nullptr);

// From the notes of a rank that has opened the file, without touching it. `open` gives an InputFile's bytes.
OpenedSource reopen_csv(WireReader& notes, const std::string& name, std::function<Bytes()> open, Spool& spool,
                        const CsvOptions& options);

}  // namespace fanfold::table
