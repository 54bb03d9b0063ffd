#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "table/file_format.h"

namespace fanfold {
class AtomicFile;
}

namespace fanfold::table {

// A table whose pieces are made as they are needed, by any threads at once.
struct LazyTable {
  std::shared_ptr<arrow::Schema> schema;
  // For each file of a folder, the end of its pieces. A single file takes them all.
  std::vector<std::int64_t> part_ends;
  std::function<arrow::RecordBatchVector(std::int64_t piece)> make_piece;
};

// Where a job's table goes: a file, a folder of part files, or standard output. Files and folders appear only whole.
class Destination {
 public:
  // An empty `path`, or `-`, is standard output. `format` is an extension without its dot, or empty to follow the path.
  // Throws InputError if the output could not be written or is in the way, so create it before the work.
  Destination(std::string path, const std::string& format, bool overwrite);
  ~Destination();

  [[nodiscard]] bool is_folder() const { return !file_; }
  // Standard output, a pipe or a device.
  [[nodiscard]] bool is_stream() const;
  // Whether cells are flat text, with no place for lists or metadata.
  [[nodiscard]] bool is_text() const { return is_delimited(format_); }

  // Call it once. Throws JobError.
  void write(const LazyTable& table);

 private:
  void choose_format(const std::string& asked);
  void write_file(AtomicFile& file, const LazyTable& table, std::int64_t first_piece, std::int64_t end_piece) const;

  std::string path_;
  bool overwrite_;
  std::unique_ptr<AtomicFile> file_;
  Format format_ = Format::csv;
  Compression compression_ = Compression::none;
  std::string part_extension_;
  bool terminal_ = false;
  bool aligned_ = false;
};

}  // namespace fanfold::table
