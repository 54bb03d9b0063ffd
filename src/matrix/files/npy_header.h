#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "matrix/matrix.h"

namespace fanfold::files {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The Python dictionary at the start of a .npy file.
struct NpyHeader {
  // Throws InputError, naming `path`.
  static NpyHeader parse(std::string_view dictionary, const std::string& path);

  std::string type;  // such as "<f8"
  bool fortran_order = false;
  std::vector<Index> shape;
};

// All that comes before the cells of a row-major matrix of doubles.
std::string npy_preamble(Index rows, Index cols);

}  // namespace fanfold::files
