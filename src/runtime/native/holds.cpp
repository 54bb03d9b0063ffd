#include "runtime/native/holds.h"

#include <cmath>

#include "matrix/split/ranks.h"

namespace fanfold::runtime::native {
namespace {

bool is_exact(std::int64_t integer) {
  const auto rounded = static_cast<double>(integer);
  return std::fabs(rounded) < 0x1p63 && static_cast<std::int64_t>(rounded) == integer;
}

Holds holds_of(const Matrix& matrix, const Context& context) {
  // An operator would split a large matrix that is still whole, and all ranks must do so at the same step.
  const bool is_to_be_split = context.ranks != nullptr && context.ranks->splits(matrix.rows(), matrix.cols());
  if (matrix.is_sparse() || matrix.is_split() || is_to_be_split) return Holds::other;
  if (matrix.cols() == 1) return matrix.rows() == 1 ? Holds::cell : Holds::column;
  return matrix.rows() == 1 ? Holds::row : Holds::table;
}

}  // namespace

Holds holds_of(const Value& value, const Context& context) {
  switch (value.kind()) {
    case Kind::none: return Holds::nothing;
    case Kind::boolean: return Holds::boolean;
    case Kind::integer: return is_exact(value.integer()) ? Holds::integer : Holds::other;
    case Kind::real: return Holds::real;
    case Kind::matrix: return holds_of(value.matrix(), context);
    default: return Holds::other;
  }
}

double to_double(const Value& value) {
  if (value.is_number()) return value.number();
  return value.is(Kind::matrix) ? value.matrix().at(0, 0) : 0;
}

Value from_double(double number, Holds holds) {
  switch (holds) {
    case Holds::boolean: return Value(number != 0);
    case Holds::integer: return Value(static_cast<std::int64_t>(number));
    case Holds::real: return Value(number);
    case Holds::cell: return Matrix::filled(1, 1, number);
    default: return {};
  }
}

Value sample_of(Holds holds) {
  if (holds <= Holds::cell) return from_double(2, holds);
  return Matrix::filled(holds == Holds::row ? 1 : 2, holds == Holds::column ? 1 : 2, 2);
}

}  // namespace fanfold::runtime::native
