#include "matrix/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "matrix/number_text.h"

namespace fanfold {
namespace {

[[noreturn]] void wrong_kind(const Value& value, std::string_view what, std::string_view needed) {
  const bool one_cell = value.is(Kind::matrix) && value.matrix().size() == 1;
  fail<JobError>("{} must be {}, not {}{}", what, needed, describe(value), one_cell ? "; use as.scalar" : "");
}

std::string cell_text(double value, int decimals) {
  return std::isfinite(value) ? text("{:.{}f}", value + 0.0, decimals) : real_text(value);
}

std::string matrix_text(const Matrix& matrix, const MatrixLayout& layout) {
  std::string out;
  for (Index row = 0; row < std::min(matrix.rows(), layout.rows); ++row) {
    for (Index col = 0; col < std::min(matrix.cols(), layout.cols); ++col) {
      const double value = matrix.at(row, col);
      if (!layout.sparse) {
        if (col > 0) out += layout.separator;
        out += cell_text(value, layout.decimals);
      } else if (value != 0) {
        out += text("{0}{3}{1}{3}{2}{4}", row + 1, col + 1, cell_text(value, layout.decimals), layout.separator,
                    layout.line_end);
      }
    }
    if (!layout.sparse) out += layout.line_end;
  }
  return out;
}

std::string list_text(const List& list, const MatrixLayout& layout, int depth = 1) {
  constexpr int kDeepest = 1000;
  if (depth > kDeepest) fail<JobError>("cannot show lists that are nested more than {} deep", kDeepest);
  std::string out = "List containing:\n[";
  for (const Value& entry : list.entries) {
    if (&entry != list.entries.data()) out += ", ";
    if (entry.is(Kind::matrix)) out += "\nMatrix:\n";
    out += entry.is(Kind::list) ? list_text(entry.list(), layout, depth + 1) : to_text(entry, layout);
  }
  return out + "]";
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
  switch (value.kind()) {
    case Kind::none: fail<JobError>("a variable that was never set has no text");
    case Kind::boolean: return value.boolean() ? "TRUE" : "FALSE";
    case Kind::integer: return std::to_string(value.integer());
    case Kind::real: return real_text(value.real());
    case Kind::string: return value.string();
    case Kind::list: return list_text(value.list(), layout);
    case Kind::matrix: return matrix_text(value.matrix(), layout);
  }
  bug("a value of no kind");
}

}  // namespace fanfold
