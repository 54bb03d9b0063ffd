#pragma once

#include <cstdint>
#include <string>

#include "table/file_format.h"
#include "table/scan/bytes.h"
#include "table/scan/spool.h"

namespace fanfold::table {

// A file, a pipe or standard input, made fit to be read at any place and any number of times.
struct InputFile {
  // The first bytes decide the format. The name only tells TSV from CSV, and catches damaged files. Throws InputError.
  static InputFile open(const std::string& path, Spool& spool);

  Bytes bytes;  // decompressed
  Format format = Format::csv;
  std::string identity;  // changes whenever the bytes may have
  std::uint64_t stored_bytes = 0;
};

// Whether a regular file starts as Parquet and Arrow IPC do.
bool starts_like_binary_table(const std::string& path);

}  // namespace fanfold::table
