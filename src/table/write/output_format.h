#pragma once

#include <arrow/util/type_fwd.h>

#include <optional>
#include <string>

#include "base/cell_guard.h"
#include "table/file_format.h"

namespace fanfold::table {

struct Codec {
  arrow::Compression::type type;
  int level;
};

// How an output's files are encoded.
struct OutputFormat {
  enum class Target : std::uint8_t { file, folder, stream, terminal };

  // From the output's name, --format, --compression and --spreadsheet-safe. Throws InputError if they are unknown or
  // disagree.
  static OutputFormat choose(const std::string& path, Target target, const std::string& format,
                             const std::string& compression, bool spreadsheet_safe);

  // About the most memory that compressing one file takes.
  [[nodiscard]] std::size_t codec_bytes() const;

  Format format = Format::csv;
  std::optional<Codec> codec;  // without one, Parquet chooses for each column and the others are not compressed
  bool aligned = false;        // for people to read
  std::string extension;       // of a folder's parts, with its dot
  CellGuard guard;
};

}  // namespace fanfold::table
