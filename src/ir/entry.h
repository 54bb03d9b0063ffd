#pragma once

#include "matrix/matrix.h"

namespace fanfold::ir {

// In Program::entry_columns, and so as the count of dml::Columns: each run brings a value that need not be a matrix.
inline constexpr Index kAnyValue = -1;

}  // namespace fanfold::ir
