#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "table/scan/bytes.h"

namespace parquet {
class FileMetaData;
}

namespace fanfold::table {

// Where the parts of a Parquet footer lie. Parsed whole, a footer takes most of a kilobyte for every column of every
// row group, so each piece parses only a footer cut down to its own row groups.
class ParquetFooter {
 public:
  // Neighbouring row groups that are together worth a task.
  struct Stretch {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t groups = 0;
    std::int64_t rows = 0;
    std::int64_t uncompressed_bytes = 0;
  };

  // Throws InputError.
  explicit ParquetFooter(const ByteReader& file);

  [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
  // As if the file had no other row groups. Throws ParquetException.
  [[nodiscard]] std::shared_ptr<parquet::FileMetaData> parse(const ByteReader& file, const Stretch& stretch) const;

 private:
  void add_group(const Stretch& group);

  std::int64_t begin_ = 0;
  std::int64_t groups_begin_ = 0;  // of the list, with its header
  std::int64_t groups_end_ = 0;
  std::int64_t end_ = 0;
  std::vector<Stretch> stretches_;
};

}  // namespace fanfold::table
