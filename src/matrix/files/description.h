#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/value.h"

namespace fanfold::files {

enum class Format : std::uint8_t { text, mm, csv, libsvm, npy, parquet };

// Whether its files are not text, and say all about themselves.
inline bool is_binary(std::optional<Format> format) { return format == Format::npy || format == Format::parquet; }

// How a file is laid out, as its .mtd file and the arguments of `read` or `write` say.
struct Description {
  Kind kind = Kind::matrix;
  std::optional<Format> format;
  std::optional<Index> rows;
  std::optional<Index> cols;
  std::optional<Index> non_zeros;
  std::string comment;

  std::string separator = ",";        // for CSV and libsvm
  std::string index_separator = ":";  // for libsvm

  // For CSV.
  bool header = false;
  bool fill = true;                  // whether a field may be empty
  std::optional<double> fill_value;  // 0 if it is not given
  std::vector<std::string> missing;  // the spellings of NaN
  bool omit_zeros = false;
};

// An argument of `read` or `write`, or an entry of a .mtd file: they go by the same names.
struct Setting {
  std::string name;
  Value value;
};
using Settings = std::vector<Setting>;

// The refusal for a setting that SystemDS has and fanfold lacks, such as format="binary".
std::optional<std::string> why_unsupported(std::string_view setting, std::string_view value);

// `source` says where the settings came from. Throws InputError for an unknown name or a bad value.
Description describe_file(const Settings& settings, const std::string& source);

inline std::string metadata_path(const std::string& path) { return path + ".mtd"; }

// The arguments together with the file's metadata, if it has any. Throws InputError if the two disagree.
Description describe_input(const std::string& path, const Settings& arguments);

// The content of a .mtd file.
std::string metadata_text(const Description& description);

}  // namespace fanfold::files
