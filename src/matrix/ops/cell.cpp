// Cell-wise operators, on scalars and on broadcast matrices. What each computes is in cell_meaning.h.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "matrix/blocks.h"
#include "matrix/cell_loop.h"
#include "matrix/convert.h"
#include "matrix/long_text.h"
#include "matrix/number_text.h"
#include "matrix/ops/topics.h"
#include "matrix/sparse/cell_wise.h"

namespace fanfold::ops {
namespace {

constexpr std::size_t operand_count(CellOp op) {
  if (op == CellOp::if_else || op == CellOp::replace) return 3;
  return op < CellOp::logical_not || op == CellOp::log_base ? 2 : 1;
}

constexpr bool is_comparison(CellOp op) { return op >= CellOp::less && op <= CellOp::not_equal; }
constexpr bool gives_boolean(CellOp op) { return op >= CellOp::less && op <= CellOp::logical_not; }

constexpr bool keeps_integers(CellOp op) {
  return (op <= CellOp::max && op != CellOp::divide && op != CellOp::power) || op == CellOp::negate ||
         op == CellOp::abs;
}

[[noreturn]] void cannot_apply(const Arguments& arguments) {
  const Operator& op = arguments.op();
  const std::string first = describe(arguments[0]);
  if (arguments.size() == 1) fail<JobError>("cannot apply `{}` to {}", op.name, first);
  const std::string second = describe(arguments[1]);
  if (arguments.size() == 3) {
    fail<JobError>("cannot apply `{}` to {}, {} and {}", op.name, first, second, describe(arguments[2]));
  }
  if (op.cell == CellOp::add) {
    const bool joins_text = arguments[0].is(Kind::string) || arguments[1].is(Kind::string);
    fail<JobError>("cannot add {} and {}{}", first, second, joins_text ? "; use toString" : "");
  }
  if (op.cell == CellOp::subtract) fail<JobError>("cannot subtract {} from {}", second, first);
  if (op.cell == CellOp::multiply) fail<JobError>("cannot multiply {} and {} cell by cell", first, second);
  if (op.cell == CellOp::divide) fail<JobError>("cannot divide {} by {}", first, second);
  if (is_comparison(op.cell)) fail<JobError>("cannot compare {} and {}", first, second);
  fail<JobError>("cannot apply `{}` to {} and {}", op.name, first, second);
}

// Scalars

[[noreturn]] void no_integer_result(const Arguments& arguments, double result) {
  const std::string_view name = arguments.op().name;
  const std::string shown = arguments.size() == 1
                                ? text("{}({})", name, to_text(arguments[0]))
                                : text("{} {} {}", to_text(arguments[0]), name, to_text(arguments[1]));
  fail<JobError>("integer {}: {}", std::isfinite(result) ? "overflow" : "division by zero", shown);
}

// The chosen value keeps its own type.
Value choose_scalar(const Arguments& arguments) {
  if (!arguments[0].is_number()) cannot_apply(arguments);
  return arguments[arguments[0].number() != 0 ? 1 : 2];
}

Value on_strings(const Arguments& arguments) {
  const CellOp op = arguments.op().cell;
  if (op == CellOp::add) {
    std::string joined = to_text(arguments[0]);
    append_text(joined, to_text(arguments[1]));
    return Value(std::move(joined));
  }
  if (!is_comparison(op)) cannot_apply(arguments);
  const double order = to_text(arguments[0]).compare(to_text(arguments[1]));
  return Value(cell_meaning(op, order, 0.0, 0.0) != 0);
}

template <CellOp op>
double meaning(double a, double b, double c) {
  return op == CellOp::power && b == 2 ? a * a : cell_meaning(op, a, b, c);
}

template <CellOp op>
Value on_numbers(const Arguments& arguments, bool all_integers) {
  std::array<double, 3> numbers{};
  for (std::size_t i = 0; i < operand_count(op); ++i) numbers[i] = arguments[i].number();
  const double result = meaning<op>(numbers[0], numbers[1], numbers[2]);
  if (gives_boolean(op)) return Value(result != 0);
  if (!keeps_integers(op) || !all_integers) return Value(result);
  // As in SystemDS, the NaN of `5 %% 0` becomes 0.
  if (std::fabs(result) > 0x1p63) no_integer_result(arguments, result);
  return Value(truncate(result));
}

// Matrices

template <CellOp op>
void loop(const Runs& runs, double* out, Index count) {
  const auto [a, b, c] = runs;
  const auto each = [&](auto cell) {
    for (Index i = 0; i < count; ++i) out[i] = cell(i);
  };
  if constexpr (operand_count(op) == 1) {
    each([=](Index i) { return meaning<op>(a.cells[i], 0, 0); });
  } else if constexpr (operand_count(op) == 3) {
    each([=](Index i) { return meaning<op>(a.cells[i * a.step], b.cells[i * b.step], c.cells[i * c.step]); });
  } else if (b.step == 0) {
    each([=, fixed = *b.cells](Index i) { return meaning<op>(a.cells[i], fixed, 0); });
  } else if (a.step == 0) {
    each([=, fixed = *a.cells](Index i) { return meaning<op>(fixed, b.cells[i], 0); });
  } else {
    each([=](Index i) { return meaning<op>(a.cells[i], b.cells[i], 0); });
  }
}

// A size of 1 stretches to any other.
bool broadcast(Index& size, Index other) {
  if (size == 1) size = other;
  return other == 1 || other == size;
}

// An operand that nothing else needs is overwritten.
Matrix make_result(const Arguments& arguments, Index rows, Index cols) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is(Kind::matrix)) continue;
    const Matrix& operand = arguments[i].matrix();
    if (operand.rows() != rows || operand.cols() != cols || operand.is_shared()) continue;
    Value taken = arguments.take(i);
    if (!taken.matrix().is_shared()) return std::move(taken.matrix());
  }
  return Matrix::uninitialized(rows, cols);
}

Value on_matrices(const Arguments& arguments, CellLoop loop) {
  std::array<double, 3> numbers{};
  std::array<Grid, 3> grids;
  Index rows = 1;
  Index cols = 1;
  bool any_sparse = false;
  for (std::size_t i = 0; i < grids.size(); ++i) {
    grids[i].cells = &numbers[i];
    if (i >= arguments.size()) continue;
    if (arguments[i].is_number()) {
      numbers[i] = arguments[i].number();
      continue;
    }
    if (arguments.op().cell == CellOp::replace && i > 0 && arguments[i].is(Kind::string)) {
      const std::optional<double> written = parse_real(arguments[i].string());
      if (!written) cannot_apply(arguments);
      numbers[i] = *written;
      continue;
    }
    if (!arguments[i].is(Kind::matrix)) cannot_apply(arguments);
    const Matrix& matrix = arguments[i].matrix();
    any_sparse |= matrix.is_sparse();
    if (!matrix.is_sparse() && !matrix.is_split()) grids[i] = {matrix.data(), matrix.rows(), matrix.cols()};
    if (!broadcast(rows, matrix.rows()) || !broadcast(cols, matrix.cols())) cannot_apply(arguments);
  }
  if (any_sparse) return sparse::cell_wise(arguments, loop, grids, rows, cols);

  Matrix result = make_result(arguments, rows, cols);
  if (result.size() == 0) return result;
  double* out = result.mutable_data();
  const auto& [a, b, c] = grids;
  const auto is_flat = [&](const Grid& grid) { return grid.is_one_cell() || (grid.rows == rows && grid.cols == cols); };
  const int cost = arguments.op().cost;
  if (is_flat(a) && is_flat(b) && is_flat(c)) {
    constexpr Index kFewCells = 256;  // not worth even asking how to cut them up
    const auto cells = [&](Index begin, Index end) {
      loop({a.from_cell(begin), b.from_cell(begin), c.from_cell(begin)}, out + begin, end - begin);
    };
    result.size() <= kFewCells ? cells(0, result.size()) : for_row_blocks(result.size(), cost, cells);
  } else {
    for_row_blocks(rows, cols * cost, [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) loop({a.row(row), b.row(row), c.row(row)}, out + (row * cols), cols);
    });
  }
  return result;
}

template <CellOp op>
Value run(const Arguments& arguments) {
  Kind widest = Kind::boolean;
  for (std::size_t i = 0; i < operand_count(op); ++i) {
    if (arguments[i].is(Kind::none)) cannot_apply(arguments);
    widest = std::max(widest, arguments[i].kind());
  }
  if (widest > Kind::string) return on_matrices(arguments, loop<op>);
  if (op == CellOp::if_else) return choose_scalar(arguments);
  return widest == Kind::string ? on_strings(arguments) : on_numbers<op>(arguments, widest != Kind::real);
}

template <CellOp op>
Operator entry(std::string_view name, Zeros zeros = Zeros::lost, int cost = 1) {
  std::vector<Parameter> parameters{{"x"}, {op == CellOp::log_base ? "base" : "y"}};
  parameters.resize(operand_count(op));
  if (op == CellOp::if_else) parameters = {{"test"}, {"yes"}, {"no"}};
  if (op == CellOp::replace) parameters = {{"target"}, {"pattern"}, {"replacement"}};
  const bool is_word = name.front() >= 'a' && name.front() <= 'z';
  return {.name = name,
          .parameters = std::move(parameters),
          .form = Form::cell,
          .run = run<op>,
          .cell = op,
          .cost = cost,
          .zeros = zeros,
          .callable = is_word};
}

}  // namespace

Table cell_operators() {
  using enum CellOp;
  using enum Zeros;
  return {
      entry<add>("+", kept_if_all),
      entry<subtract>("-", kept_if_all),
      entry<multiply>("*", kept_if_any),
      entry<divide>("/", lost, 4),
      entry<power>("^", lost, 32),
      entry<modulo>("%%", lost, 8),
      entry<int_divide>("%/%", lost, 6),
      entry<min>("min", kept_if_all),
      entry<max>("max", kept_if_all),
      entry<less>("<", kept_if_all),
      entry<less_equal>("<="),
      entry<greater>(">", kept_if_all),
      entry<greater_equal>(">="),
      entry<equal>("=="),
      entry<not_equal>("!=", kept_if_all),
      entry<logical_and>("&", kept_if_any),
      entry<logical_or>("|", kept_if_all),
      entry<logical_xor>("xor", kept_if_all),
      entry<logical_not>("!"),
      entry<negate>("-", kept_if_first),
      entry<abs>("abs", kept_if_first),
      entry<sign>("sign", kept_if_first),
      entry<sqrt>("sqrt", kept_if_first, 4),
      entry<round>("round", kept_if_first, 4),
      entry<floor>("floor", kept_if_first),
      entry<ceil>("ceil", kept_if_first),
      entry<is_nan>("is.nan", kept_if_first),
      entry<is_infinite>("is.infinite", kept_if_first),
      entry<exp>("exp", lost, 16),
      entry<log>("log", lost, 16),
      entry<log_base>("log", lost, 32),
      entry<sin>("sin", kept_if_first, 16),
      entry<cos>("cos", lost, 16),
      entry<tan>("tan", kept_if_first, 24),
      entry<asin>("asin", kept_if_first, 24),
      entry<acos>("acos", lost, 24),
      entry<atan>("atan", kept_if_first, 24),
      entry<sinh>("sinh", kept_if_first, 32),
      entry<cosh>("cosh", lost, 32),
      entry<tanh>("tanh", kept_if_first, 32),
      entry<if_else>("ifelse", kept_if_all),
      entry<replace>("replace", kept_if_all),
  };
}

}  // namespace fanfold::ops

fanfold::CellLoop fanfold::cell_loop(CellOp op) {
  static constexpr auto kLoops = []<std::size_t... kOps>(std::index_sequence<kOps...>) {
    return std::array<CellLoop, sizeof...(kOps)>{ops::loop<static_cast<CellOp>(kOps)>...};
  }(std::make_index_sequence<kCellOpCount>());
  return kLoops.at(static_cast<std::size_t>(op));
}
