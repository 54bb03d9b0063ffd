#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>

#include "table/file_format.h"

namespace fanfold::table {

// The bytes of a file, a pipe or standard input (`-`), decompressed. What cannot be read twice is held in memory.
// It keeps no descriptor open, so a job can have any number. Everything here throws InputError.
class InputFile {
 public:
  // The first bytes decide the format. `expected`, from the name, only tells TSV from CSV and catches damaged files.
  InputFile(std::string path, std::optional<Format> expected);

  // For messages: "`data/a.csv`" or "standard input".
  [[nodiscard]] const std::string& name() const { return name_; }
  // "cannot read `data/a.csv`"
  [[nodiscard]] std::string failure() const { return "cannot read " + name_; }
  [[nodiscard]] Format format() const { return format_; }
  // Changes whenever the bytes may have.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] std::uint64_t stored_bytes() const { return stored_bytes_; }

  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> open() const;
  [[nodiscard]] std::shared_ptr<arrow::Buffer> contents() const;

 private:
  [[nodiscard]] std::string first_bytes() const;

  std::string path_;
  std::string name_;
  std::string identity_;
  std::uint64_t stored_bytes_ = 0;
  Format format_ = Format::csv;
  std::shared_ptr<arrow::Buffer> held_;
};

}  // namespace fanfold::table
