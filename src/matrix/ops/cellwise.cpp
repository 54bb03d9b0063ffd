#include "matrix/ops/cellwise.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"

namespace fanfold::ops {
namespace {

// A step of 0 stretches the operand in that direction.
struct Operand {
  double number = 0;
  const double* cells = nullptr;
  Index row_step = 0;
  Index col_step = 0;

  [[nodiscard]] double at(Index row, Index col) const {
    return cells == nullptr ? number : cells[(row * row_step) + (col * col_step)];
  }
};

void require_number_or_matrix(const Arguments& arguments, std::size_t i) {
  if (!arguments[i].is_number() && !arguments[i].is(Kind::matrix)) wrong_argument(arguments, i, "a number or a matrix");
}

}  // namespace

Value map_cells(const Arguments& arguments, std::initializer_list<std::size_t> positions, int cost,
                FunctionRef<double(double, double, double)> cell) {
  std::array<Operand, 3> operands;
  Operand* next = operands.data();
  Index rows = 1;
  Index cols = 1;
  bool has_matrix = false;
  for (const std::size_t i : positions) {
    require_number_or_matrix(arguments, i);
    if (arguments[i].is_number()) {
      *next++ = {.number = arguments[i].number()};
      continue;
    }
    const Matrix& x = arguments[i].matrix();
    const auto fits = [](Index size, Index other) { return size == other || size == 1 || other == 1; };
    if (!fits(rows, x.rows()) || !fits(cols, x.cols())) {
      wrong_argument(arguments, i, text("a shape that goes with {}x{}", rows, cols));
    }
    if (rows == 1) rows = x.rows();
    if (cols == 1) cols = x.cols();
    *next++ = {.cells = x.data(), .row_step = x.rows() == 1 ? 0 : x.cols(), .col_step = x.cols() == 1 ? 0 : 1};
    has_matrix = true;
  }

  const auto& [a, b, c] = operands;
  if (!has_matrix) return Value(cell(a.number, b.number, c.number));
  Matrix result = Matrix::uninitialized(rows, cols);
  if (result.size() == 0) return result;
  double* out = result.mutable_data();
  for_row_blocks(result.size(), cost, [&](Index begin, Index end) {
    Index row = begin / cols;
    Index col = begin % cols;
    for (Index i = begin; i < end; ++i) {
      out[i] = cell(a.at(row, col), b.at(row, col), c.at(row, col));
      if (++col < cols) continue;
      col = 0;
      ++row;
    }
  });
  return result;
}

void require_of_cells(const Arguments& arguments, std::size_t i, std::string_view needed, bool (*is_valid)(double)) {
  require_number_or_matrix(arguments, i);
  if (arguments[i].is_number()) {
    if (!is_valid(arguments[i].number())) wrong_value(arguments, i, needed, real_text(arguments[i].number()));
    return;
  }
  const Matrix& x = arguments[i].matrix();
  const Index bad = std::ranges::find_if_not(x.cells(), is_valid) - x.cells().begin();
  if (bad == x.size()) return;
  wrong_value(arguments, i, needed,
              text("the {} at [{}, {}]", real_text(x.data()[bad]), (bad / x.cols()) + 1, (bad % x.cols()) + 1));
}

}  // namespace fanfold::ops
