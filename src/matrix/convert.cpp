#include "matrix/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/long_text.h"
#include "matrix/number_text.h"
#include "matrix/sparse/csr.h"

namespace fanfold {
namespace {

[[noreturn]] void wrong_kind(const Value& value, std::string_view what, std::string_view needed) {
  const bool one_cell = value.is(Kind::matrix) && value.matrix().size() == 1;
  fail<JobError>("{} must be {}, not {}{}", what, needed, describe(value), one_cell ? "; use as.scalar" : "");
}

std::string cell_text(double value, int decimals) {
  return std::isfinite(value) ? text("{:.{}f}", value + 0.0, decimals) : real_text(value);
}

// A line for each cell that is not zero. Of a sparse matrix, only the entries are visited.
void append_entries(std::string& out, const Matrix& matrix, Index rows, Index cols, const MatrixLayout& layout) {
  const auto append = [&](Index row, Index col, double value) {
    if (value == 0 || col >= cols) return;
    append_text(out, text("{0}{3}{1}{3}{2}{4}", row + 1, col + 1, cell_text(value, layout.decimals), layout.separator,
                          layout.line_end));
  };
  for (Index row = 0; row < rows && cols > 0; ++row) {
    if (matrix.is_sparse()) {
      const sparse::Csr& csr = matrix.csr();
      for (Index at = csr.starts()[row]; at < csr.starts()[row + 1]; ++at)
        append(row, csr.columns()[at], csr.values.data()[at]);
    } else {
      for (Index col = 0; col < cols; ++col) append(row, col, matrix.at(row, col));
    }
  }
}

void append_matrix(std::string& out, const Matrix& matrix, const MatrixLayout& layout) {
  const Index rows = std::min(matrix.rows(), layout.rows);
  const Index cols = std::min(matrix.cols(), layout.cols);
  if (layout.sparse) return append_entries(out, matrix, rows, cols, layout);
  // A row has at least a character for each cell, and its separators.
  const double least_in_row =
      static_cast<double>(cols + std::ssize(layout.line_end)) +
      (static_cast<double>(std::max<Index>(cols - 1, 0)) * static_cast<double>(layout.separator.size()));
  require_text_length(static_cast<double>(rows) * least_in_row);
  for (Index row = 0; row < rows && least_in_row > 0; ++row) {
    for (Index col = 0; col < cols; ++col) {
      if (col > 0) append_text(out, layout.separator);
      append_text(out, cell_text(matrix.at(row, col), layout.decimals));
    }
    append_text(out, layout.line_end);
  }
}

void append_list(std::string& out, const List& list, const MatrixLayout& layout, int depth = 1) {
  constexpr int kDeepest = 1000;
  if (depth > kDeepest) fail<JobError>("cannot show lists that are nested more than {} deep", kDeepest);
  append_text(out, "List containing:\n[");
  for (const Value& entry : list.entries) {
    if (&entry != list.entries.data()) append_text(out, ", ");
    if (entry.is(Kind::matrix)) append_text(out, "\nMatrix:\n");
    entry.is(Kind::list) ? append_list(out, entry.list(), layout, depth + 1) : append_text(out, to_text(entry, layout));
  }
  append_text(out, "]");
}

}  // namespace

std::int64_t truncate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  if (value <= -0x1p63) return std::numeric_limits<std::int64_t>::min();
  // As in SystemDS, the double just below 1 counts as 1.
  return static_cast<std::int64_t>(value + std::copysign(0x1p-53, value));
}

std::int64_t to_integer(const Value& value, std::string_view what) {
  return value.is(Kind::integer) ? value.integer() : truncate(to_real(value, what));
}

double to_real(const Value& value, std::string_view what) {
  if (!value.is_number()) wrong_kind(value, what, "a number");
  return value.number();
}

bool to_boolean(const Value& value, std::string_view what) {
  if (!value.is_number()) wrong_kind(value, what, "a boolean or a number");
  return value.number() != 0;
}

std::string to_text(const Value& value) { return to_text(value, MatrixLayout{}); }

std::string to_text(const Value& value, const MatrixLayout& layout) {
  std::string out;
  switch (value.kind()) {
    case Kind::none: fail<JobError>("a variable that was never set has no text");
    case Kind::boolean: return value.boolean() ? "TRUE" : "FALSE";
    case Kind::integer: return std::to_string(value.integer());
    case Kind::real: return real_text(value.real());
    case Kind::string: return value.string();
    case Kind::list: append_list(out, value.list(), layout); return out;
    case Kind::matrix: append_matrix(out, value.matrix(), layout); return out;
  }
  bug("a value of no kind");
}

}  // namespace fanfold
