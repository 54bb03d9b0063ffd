#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fanfold::table {

enum class Format : std::uint8_t { parquet, arrow_file, arrow_stream, csv, tsv };
enum class Compression : std::uint8_t { none, gzip, zstd };

// What the end of a file's name says about it, in any letter case.
struct FileKind {
  static FileKind of(std::string_view name);

  std::optional<Format> format;
  Compression compression = Compression::none;
};

inline bool is_delimited(Format format) { return format == Format::csv || format == Format::tsv; }

}  // namespace fanfold::table
