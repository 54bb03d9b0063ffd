// The optimiser believes what the table says, so every entry is held to it on arguments of every kind.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "fanfold/error.h"
#include "matrix/convert.h"
#include "matrix/operator.h"

namespace fanfold {
namespace {

std::vector<Value> sample_values() {
  std::vector<Value> values{Value(), Value(true), Value(false)};
  for (const std::int64_t integer : {-1, 0, 1, 2, 3}) values.emplace_back(integer);
  for (const double real : {0.5, -2.5, 1e30, HUGE_VAL, std::nan("")}) values.emplace_back(real);
  for (const char* string :
       {"", "1 2", "rows", "cols", "variance", "poisson", "%d %s", "*", "r", "c", "normal", "t", "f"})
    values.emplace_back(string);
  for (const Index rows : {0, 1, 2, 3}) {
    for (const Index cols : {0, 1, 2, 3}) {
      Matrix matrix = Matrix::uninitialized(rows, cols);
      for (Index i = 0; i < matrix.size(); ++i) matrix.mutable_data()[i] = static_cast<double>((i * i % 5) + 1);
      values.emplace_back(matrix);
    }
  }
  for (const double cell : {0.0, 1e30, std::nan("")}) values.emplace_back(Matrix::filled(3, 1, cell));
  values.emplace_back(Matrix::filled(4, 1, 0.5));
  values.emplace_back(List{});
  values.emplace_back(List{.entries = {Matrix::filled(3, 1, 2)}});
  values.emplace_back(List{.entries = {Value(1.0), Value(2.0)}, .names = {"rows", "cols"}});
  return values;
}

std::string show(const Operator& op, const std::vector<Value>& operands) {
  std::string shown(op.name);
  for (const Value& value : operands) shown += " | " + describe(value) + (value.is(Kind::none) ? "" : to_text(value));
  return shown;
}

bool has_shape(const Value& value, Index rows, Index cols) {
  return value.is(Kind::matrix) && value.matrix().rows() == rows && value.matrix().cols() == cols;
}

bool fits_form(const Operator& op, const std::vector<Value>& operands, const Value& result) {
  const auto rows = [&](std::size_t i) { return operands[i].matrix().rows(); };
  const auto cols = [&](std::size_t i) { return operands[i].matrix().cols(); };
  const auto size_named = [&](std::string_view name) {
    return to_integer(operands[std::ranges::find(op.parameters, name, &Parameter::name) - op.parameters.begin()], name);
  };
  const auto is_matrix = [](const Value& value) { return value.is(Kind::matrix); };
  switch (op.form) {
    case Form::cell: return std::ranges::any_of(operands, is_matrix) ? is_matrix(result) : result.is_scalar();
    case Form::reduce_all: return result.is(Kind::real);
    case Form::reduce_rows: return has_shape(result, rows(0), 1);
    case Form::reduce_columns: return has_shape(result, 1, cols(0));
    case Form::product: return has_shape(result, rows(0), cols(1));
    case Form::product_tn:
    case Form::solve: return has_shape(result, cols(0), cols(1));
    case Form::product_nt: return has_shape(result, rows(0), rows(1));
    case Form::transpose: return has_shape(result, cols(0), rows(0));
    case Form::diag: return has_shape(result, rows(0), cols(0) == 1 ? rows(0) : 1);
    case Form::row_count:
    case Form::column_count: return result.is(Kind::integer);
    case Form::index: return result.kind() == operands[0].kind();
    case Form::sized: return has_shape(result, size_named("rows"), size_named("cols"));
    case Form::like_first:
      return is_matrix(operands[0]) ? has_shape(result, rows(0), cols(0)) : result.kind() == operands[0].kind();
    case Form::column: return is_matrix(result) && result.matrix().cols() == 1;
    case Form::join_columns:
    case Form::join_rows:
    case Form::matrix: return is_matrix(result);
    case Form::scalar: return result.is_scalar();
    case Form::list: return result.is(Kind::list);
    case Form::expect:
    case Form::any: return result.is(Kind::none) == (op.results == 0);
  }
  return false;
}

// Empty if the operator refuses the operands, which it may do only with a JobError.
std::optional<Value> attempt(const Operator& op, std::vector<Value> operands, bool hand_over) {
  std::vector<Value*> pointers;
  pointers.reserve(operands.size());
  for (Value& operand : operands) {
    if (hand_over && operand.is(Kind::matrix)) (void)operand.matrix().mutable_data();  // makes it the only owner
    pointers.push_back(&operand);
  }
  Context context;
  try {
    return op.run(Arguments(op, pointers, hand_over ? ~std::uint64_t{0} : 0, context));
  } catch (const JobError&) {
    return std::nullopt;
  }
}

TEST(OperatorTable, EveryEntryKeepsItsFormOnAnyArguments) {
  constexpr int kCalls = 1500;
  const std::vector<Value> values = sample_values();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const Operator& op : all_operators()) {
    // Files are tested through the program, and `expect` gets its last two operands from the compiler alone.
    if (op.name == "read" || op.name == "write" || op.name == "time" || op.form == Form::expect) continue;
    if (op.name.starts_with("eval") || op.name == "refuse") continue;  // these need a job around them
    int successes = 0;
    for (int call = 0; call < kCalls || (successes == 0 && op.name != "stop" && call < 100 * kCalls); ++call) {
      std::vector<Value> operands;
      for (const Parameter& parameter : op.parameters) {
        const bool left_out = parameter.fallback && random() % 4 != 0;
        operands.push_back(left_out ? *parameter.fallback : values[random() % values.size()]);
      }
      if (op.variadic && random() % 2 == 0) operands.push_back(values[random() % values.size()]);
      const auto result = attempt(op, operands, false);
      if (!result) continue;
      ++successes;
      ASSERT_TRUE(fits_form(op, operands, *result)) << show(op, operands);
      ASSERT_EQ(show(op, {*result}), show(op, {attempt(op, operands, true).value()})) << show(op, operands);
    }
    EXPECT_EQ(successes == 0, op.name == "stop") << op.name;
  }
  EXPECT_EQ(show({}, values), show({}, sample_values())) << "an operator changed an operand that it did not own";
}

TEST(OperatorTable, CellOperatorsKeepTheZerosThatTheyPromise) {
  for (int number = 0; number < kCellOpCount; ++number) {
    const Operator& op = cell_operator(static_cast<CellOp>(number));
    const auto gives_zero = [&](double a, double b) { return cell_meaning(op.cell, a, b, b) == 0; };
    for (const double other : {-1.5, 0.0, 2.0}) {
      EXPECT_TRUE(op.zeros == Zeros::lost || gives_zero(0, 0)) << op.name;
      EXPECT_TRUE(op.zeros < Zeros::kept_if_first || gives_zero(0, other)) << op.name;
      EXPECT_TRUE(op.zeros < Zeros::kept_if_any || gives_zero(other, 0)) << op.name;
    }
  }
}

}  // namespace
}  // namespace fanfold
