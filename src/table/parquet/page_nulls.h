#pragma once

#include <arrow/buffer.h>
#include <parquet/column_reader.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace parquet {
class DataPage;
}

namespace fanfold::table {

// Which rows of an array are present, as it is filled. It has no bitmap until one is not.
class Validity {
 public:
  explicit Validity(std::int64_t capacity) : capacity_(capacity) {}

  void add_present(std::int64_t rows) { rows_ += rows; }
  // A level is 0 for a null. Returns their number.
  int add(std::span<const std::int16_t> levels);

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t nulls() const { return nulls_; }
  [[nodiscard]] const std::shared_ptr<arrow::Buffer>& bitmap() const { return bitmap_; }
  [[nodiscard]] const std::uint8_t* bits() const { return bitmap_->data(); }

 private:
  std::int64_t capacity_;
  std::int64_t rows_ = 0;
  std::int64_t nulls_ = 0;
  std::shared_ptr<arrow::Buffer> bitmap_;
};

// The definition levels that lead a page of a flat column. Everything here throws ParquetException.
class PageNulls {
 public:
  // Returns where the page's values start. The page must outlive the reading.
  int open(const parquet::DataPage& page, bool is_nullable);
  // Adds the next rows to `validity`, and returns how many are null.
  int read(int rows, Validity& validity);

 private:
  bool has_none_ = true;
  parquet::LevelDecoder decoder_;
  std::vector<std::int16_t> levels_;
};

}  // namespace fanfold::table
