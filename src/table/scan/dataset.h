#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "table/scan/scan.h"
#include "table/scan/source.h"

namespace fanfold::table {

struct ColumnRequest {
  std::string name;
  Reading reading;
};

// Some files as one table, their rows in turn and their columns matched by name. Everything here throws InputError.
class Dataset {
 public:
  // `inputs` are as expand_inputs takes them.
  Dataset(std::span<const std::string> inputs, const CsvOptions& csv, Warn warn);

  // Of all the files, in the order in which they first appear.
  [[nodiscard]] const std::vector<std::string>& column_names() const { return column_names_; }
  // Throws, with the nearest name, unless some file has the column. `asker` is the flag that named it.
  void require_column(const std::string& name, std::string_view asker) const;
  // Throws if the file or folder `output` is or holds one of the inputs.
  void require_apart_from(const std::string& output) const;

  // Settles the types of some of column_names(), which takes a pass over CSV files. Where a file lacks one, it is null.
  // Not to be called while a scan is reading. The dataset must outlive the scan.
  [[nodiscard]] Scan scan(std::span<const ColumnRequest> columns);

 private:
  struct File {
    std::string path;
    std::string name;
    std::unique_ptr<Source> source;
    std::vector<std::string> column_names;
  };

  static Scan::File locate_columns(const File& file, std::span<const ColumnRequest> columns);
  void warn_of_absent_columns(const Scan& scan, std::span<const ColumnRequest> columns) const;

  std::vector<File> files_;
  std::vector<std::string> column_names_;
  Warn warn_;
};

}  // namespace fanfold::table
