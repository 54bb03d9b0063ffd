#include "runtime/lanes/operators.h"

#include <algorithm>
#include <cmath>

#include "matrix/cell_loop.h"
#include "matrix/random.h"

namespace fanfold::runtime {
namespace {

using Varying = LaneValue::Varying;

// Empty for what lanes cannot hold.
std::optional<Varying> layout_of(const Value& value) {
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  if (value.is(Kind::integer) && (value.integer() > kExact || value.integer() < -kExact)) return std::nullopt;
  if (value.is_number()) return Varying{value.kind()};
  if (!value.is(Kind::matrix) || value.matrix().size() < 1 || value.matrix().size() > LaneOperators::kMostCells)
    return std::nullopt;
  return Varying{Kind::matrix, value.matrix().rows(), value.matrix().cols()};
}

std::optional<Varying> layout_of(const LaneValue& operand) {
  return operand.varying ? operand.varying : layout_of(operand.value);
}

// One cell of a matrix, in each lane.
Run lanes_of(const LaneValue& operand, Index cell) {
  const Matrix& matrix = operand.value.matrix();
  return operand.varying ? Run{matrix.data() + (cell * matrix.cols()), 1} : Run{matrix.data() + cell, 0};
}

Matrix product(const LaneValue& left, const LaneValue& right, Index inner, Varying result, Index lanes) {
  Matrix cells = Matrix::filled(result.size(), lanes, 0);
  double* out = cells.mutable_data();
  for (Index cell = 0; cell < result.size(); ++cell, out += lanes) {
    for (Index k = 0; k < inner; ++k) {
      Run a = lanes_of(left, (cell / result.cols * inner) + k);
      Run b = lanes_of(right, (k * result.cols) + (cell % result.cols));
      if (b.step == 0) std::swap(a, b);
      if (a.step == 0) {
        const double factor = *a.cells;
        for (Index lane = 0; lane < lanes; ++lane) out[lane] += factor * b.cells[lane];
      } else {
        for (Index lane = 0; lane < lanes; ++lane) out[lane] += a.cells[lane] * b.cells[lane];
      }
    }
  }
  return cells;
}

// Each size of the result is that of the operand, or 1.
Matrix summed(const Matrix& operand, Varying given, Varying result, bool is_mean) {
  const Index lanes = operand.cols();
  Matrix cells = Matrix::filled(result.size(), lanes, 0);
  double* const sums = cells.mutable_data();
  for (Index cell = 0; cell < given.size(); ++cell) {
    const double* in = operand.data() + (cell * lanes);
    double* out = sums + (((cell / given.cols % result.rows * result.cols) + (cell % result.cols)) * lanes);
    for (Index lane = 0; lane < lanes; ++lane) out[lane] += in[lane];
  }
  const double count = static_cast<double>(given.size()) / static_cast<double>(result.size());
  for (Index at = 0; is_mean && at < cells.size(); ++at) sums[at] /= count;
  return cells;
}

// With a row for each cell of the result, or one for all. Empty if it does not stretch to the result.
std::optional<Value> stretched(const LaneValue& operand, Varying result) {
  const std::optional<Varying> own = layout_of(operand);
  if (!own || (own->rows != 1 && own->rows != result.rows) || (own->cols != 1 && own->cols != result.cols))
    return std::nullopt;
  if (own->size() == 1 || (operand.varying && own->size() == result.size())) return operand.value;
  const Index width = operand.varying ? operand.value.matrix().cols() : 1;
  Matrix cells = Matrix::uninitialized(result.size(), width);
  double* out = cells.mutable_data();
  for (Index cell = 0; cell < result.size(); ++cell) {
    const Index source = (cell / result.cols % own->rows * own->cols) + (cell % own->cols);
    out = std::copy_n(lanes_of(operand, source).cells, width, out);
  }
  return cells;
}

// How many leading operands it only moves the cells of.
std::size_t moved_operands(const Operator& op, std::size_t operands) {
  if (op.form == Form::join_columns || op.form == Form::join_rows) return operands;
  if (&op == &assign_index_operator()) return 2;
  return op.form == Form::index || op.form == Form::transpose || op.name == "matrix" ? 1 : 0;
}

}  // namespace

Value LaneValue::in_lane(Index lane) const {
  if (!varying) return value;
  const Matrix& cells = value.matrix();
  if (varying->kind == Kind::real) return Value(cells.at(0, lane));
  if (varying->kind == Kind::boolean) return Value(cells.at(0, lane) != 0);
  if (varying->kind == Kind::integer) return Value(static_cast<std::int64_t>(cells.at(0, lane)));
  Matrix own = Matrix::uninitialized(varying->rows, varying->cols);
  double* out = own.mutable_data();
  for (Index cell = 0; cell < own.size(); ++cell) out[cell] = cells.at(cell, lane);
  return own;
}

Value LaneOperators::run(const Operator& op, std::vector<Value> operands) {
  std::vector<Value*> places(operands.size());
  std::ranges::transform(operands, places.begin(), [](Value& operand) { return &operand; });
  return op.run(Arguments(op, places, 0, context_));
}

Value LaneOperators::run_in_lane(const Operator& op, Operands operands, Index lane) {
  std::vector<Value> own(operands.size());
  std::ranges::transform(operands, own.begin(), [&](const LaneValue& operand) { return operand.in_lane(lane); });
  context_.random_seed = op.effect == Effect::random ? seed_of_(lane) : 0;
  context_.random_calls = random_calls_;
  return run(op, std::move(own));
}

// The operator itself runs in the first lane, which checks the operands and gives the result's kind and shape.
std::optional<LaneValue> LaneOperators::apply(const Operator& op, Operands operands) {
  if (op.effect == Effect::ordered) return std::nullopt;
  Value first = run_in_lane(op, operands, 0);
  const std::uint64_t calls_after = context_.random_calls;
  const bool is_same_in_all =
      std::ranges::none_of(operands, [](const LaneValue& each) { return each.varying.has_value(); });
  const bool asks_for_size = op.form == Form::row_count || op.form == Form::column_count || op.name == "length";
  if ((is_same_in_all && calls_after == random_calls_) || asks_for_size) return LaneValue{std::move(first)};

  const std::optional<Varying> result = layout_of(first);
  if (!result) return std::nullopt;
  std::optional<Matrix> cells = is_same_in_all && op.name == "rand" ? random(operands, *result) : std::nullopt;
  if (!is_same_in_all) cells = all_at_once(op, operands, *result);
  if (!cells) cells = lane_by_lane(op, operands, *result);
  random_calls_ = calls_after;
  return cells ? std::optional(LaneValue{std::move(*cells), result}) : std::nullopt;
}

std::optional<Matrix> LaneOperators::all_at_once(const Operator& op, Operands operands, Varying result) {
  if (op.form == Form::cell) return cell_wise(op, operands, result);
  if (const std::size_t moved = moved_operands(op, operands.size()); moved > 0) return rearranged(op, operands, moved);
  const std::optional<Varying> given = layout_of(operands[0]);
  if (!given) return std::nullopt;
  if (op.form == Form::product && given->kind == Kind::matrix && layout_of(operands[1]) &&
      (!operands[1].varying ? operands[1].value.kind() : operands[1].varying->kind) == Kind::matrix) {
    return product(operands[0], operands[1], given->cols, result, lanes_);
  }
  if (!operands[0].varying) return std::nullopt;
  const bool reduces = op.form == Form::reduce_all || op.form == Form::reduce_rows || op.form == Form::reduce_columns;
  if (reduces && given->kind == Kind::matrix && (op.reduction == Reduction::sum || op.reduction == Reduction::mean))
    return summed(operands[0].value.matrix(), *given, result, op.reduction == Reduction::mean);
  const bool converts = op.form == Form::expect || op.name == "as.scalar" || op.name == "as.matrix";
  const bool keeps_values = result.kind == given->kind || result.kind == Kind::real || result.kind == Kind::matrix;
  return converts && keeps_values ? std::optional(operands[0].value.matrix()) : std::nullopt;
}

std::optional<Matrix> LaneOperators::cell_wise(const Operator& op, Operands operands, Varying result) {
  // Integers overflow by rules of their own, and a choice between numbers keeps the kind of the one chosen.
  if (result.kind == Kind::integer || (result.kind != Kind::matrix && op.cell == CellOp::if_else)) return std::nullopt;
  std::vector<Value> wide;
  wide.reserve(operands.size());
  for (const LaneValue& operand : operands) {
    std::optional<Value> own = stretched(operand, result);
    if (!own) return std::nullopt;
    wide.push_back(std::move(*own));
  }
  const Value cells = run(op, std::move(wide));
  const bool fits = cells.is(Kind::matrix) && cells.matrix().rows() == result.size() && cells.matrix().cols() == lanes_;
  return fits ? std::optional(cells.matrix()) : std::nullopt;
}

// The operator is run on the cells' numbers, which shows where each goes.
std::optional<Matrix> LaneOperators::rearranged(const Operator& op, Operands operands, std::size_t data_operands) {
  std::vector<Value> numbered;
  numbered.reserve(operands.size());
  std::vector<Run> sources;
  std::vector<double> numbers(data_operands);
  for (const LaneValue& operand : operands) {
    const std::optional<Varying> own = layout_of(operand);
    if (numbered.size() >= data_operands) {
      if (operand.varying) return std::nullopt;
      numbered.push_back(operand.value);
    } else if (!own) {
      return std::nullopt;
    } else if (own->kind != Kind::matrix) {
      double& number = numbers[numbered.size()];
      if (!operand.varying) number = operand.value.number();
      numbered.emplace_back(static_cast<double>(sources.size()));
      sources.push_back(operand.varying ? lanes_of(operand, 0) : Run{&number, 0});
    } else {
      Matrix places = Matrix::uninitialized(own->rows, own->cols);
      double* out = places.mutable_data();
      for (Index cell = 0; cell < own->size(); ++cell) {
        out[cell] = static_cast<double>(sources.size());
        sources.push_back(lanes_of(operand, cell));
      }
      numbered.emplace_back(std::move(places));
    }
  }
  const Value places = run(op, std::move(numbered));
  if (!places.is(Kind::matrix)) return std::nullopt;
  Matrix cells = Matrix::uninitialized(places.matrix().size(), lanes_);
  double* out = cells.mutable_data();
  for (const double place : places.matrix().cells()) {
    const Run source = sources.at(static_cast<std::size_t>(place));
    out = source.step == 0 ? std::fill_n(out, lanes_, *source.cells) : std::copy_n(source.cells, lanes_, out);
  }
  return cells;
}

// The draws of `rand(pdf="normal")`, which is where a model's noise usually comes from.
std::optional<Matrix> LaneOperators::random(Operands operands, Varying result) {
  const Value& sparsity = operands[4].value;
  const Value& distribution = operands[5].value;
  if (!sparsity.is_number() || sparsity.number() != 1 || !distribution.is(Kind::string) ||
      distribution.string() != "normal") {
    return std::nullopt;
  }
  std::vector<RandomStream> streams(result.size() * lanes_, RandomStream(0, 0));
  for (Index lane = 0; lane < lanes_; ++lane) {
    const std::uint64_t key = RandomStream::key_for(seed_of_(lane), random_calls_ + 1);
    for (Index cell = 0; cell < result.size(); ++cell) streams[(cell * lanes_) + lane] = RandomStream(key, cell);
  }
  Matrix cells = Matrix::uninitialized(result.size(), lanes_);
  RandomStream::normals(streams, cells.mutable_data());
  return cells;
}

std::optional<Matrix> LaneOperators::lane_by_lane(const Operator& op, Operands operands, Varying result) {
  Matrix cells = Matrix::uninitialized(result.size(), lanes_);
  double* out = cells.mutable_data();
  std::vector<Value> own(operands.size());
  std::vector<Value*> places(own.size());
  std::ranges::transform(own, places.begin(), [](Value& operand) { return &operand; });
  for (Index lane = 0; lane < lanes_; ++lane) {
    std::ranges::transform(operands, own.begin(), [&](const LaneValue& operand) { return operand.in_lane(lane); });
    if (op.effect == Effect::random) context_.random_seed = seed_of_(lane);
    context_.random_calls = random_calls_;
    const Value value = op.run(Arguments(op, places, 0, context_));
    if (layout_of(value) != result) return std::nullopt;
    for (Index cell = 0; cell < result.size(); ++cell)
      out[(cell * lanes_) + lane] = value.is_number() ? value.number() : value.matrix().data()[cell];
  }
  return cells;
}

}  // namespace fanfold::runtime
