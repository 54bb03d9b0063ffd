#include "runtime/machine.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <thread>

#include "base/parallel.h"
#include "base/script_error.h"
#include "ir/parfor.h"
#include "ir/program.h"

namespace {
thread_local int allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace fanfold::runtime {
namespace {

// f(X, y) = solve(t(X) %*% X, t(X) %*% (y * 2)), built with no front end.
ir::Program doubled_least_squares() {
  ir::Function function{.name = "f"};
  const auto apply = [&](const Operator& op, std::vector<ir::Operand> inputs) {
    const ir::Variable result = function.add_variable();
    function.body.push_back({ir::Instruction{
        .action = ir::Instruction::Action::apply, .op = &op, .inputs = std::move(inputs), .outputs = {result}}});
    return ir::Operand::of(result);
  };
  function.parameters = {function.add_variable("X"), function.add_variable("y")};
  const ir::Operand x = ir::Operand::of(function.parameters[0]);
  const ir::Operand transposed = apply(operator_of(Form::transpose), {x});
  const ir::Operand doubled =
      apply(cell_operator(CellOp::multiply), {ir::Operand::of(function.parameters[1]), ir::Operand::of(Value(2.0))});
  const ir::Operand gram = apply(operator_of(Form::product), {transposed, x});
  const ir::Operand moments = apply(operator_of(Form::product), {transposed, doubled});
  const Operator& solve = *std::ranges::find(all_operators(), "solve", &Operator::name);
  function.results = {apply(solve, {gram, moments}).variable};
  return {.functions = {function}, .entry_columns = {2, 1}};
}

// The slope that the function finds for y = 3x + 1.
double slope(Machine& machine, Index rows) {
  Matrix x = Matrix::filled(rows, 2, 1);
  Matrix y = Matrix::uninitialized(rows, 1);
  for (Index row = 0; row < rows; ++row) {
    x.mutable_data()[2 * row] = static_cast<double>(row);
    y.mutable_data()[row] = static_cast<double>((3 * row) + 1);
  }
  std::array<Value, 2> arguments{std::move(x), std::move(y)};
  return machine.run(arguments)[0].matrix().at(0, 0);
}

TEST(Machine, SmallGroupsAllocateNothingOnceItIsWarm) {
  const Executable executable(doubled_least_squares(), {});
  Context context;
  Machine machine(executable, context);
  const auto run_groups = [&] {
    for (Index rows = 2; rows < 300; ++rows) EXPECT_NEAR(slope(machine, rows), 6, 1e-9);
  };
  // Twice, since the matrices that a region keeps are not yet held while the first groups run.
  run_groups();
  run_groups();

  allocations = 0;
  const std::size_t bytes_in_use = mallinfo2().uordblks;
  run_groups();

  EXPECT_EQ(allocations, 0);
  EXPECT_EQ(mallinfo2().uordblks, bytes_in_use);
}

TEST(Machine, RunsAgainAfterAFailure) {
  const Executable executable(doubled_least_squares(), {});
  Context context;
  Machine machine(executable, context);

  EXPECT_THROW(slope(machine, 1), ScriptFailure);
  EXPECT_NEAR(slope(machine, 10), 6, 1e-9);
}

// f(X) { parfor (i in 1:nrow(X)) X[i, 1] = i }, or with `while (TRUE) {}` after the assignment.
ir::Program numbering(bool is_endless) {
  ir::Function function{.name = "f"};
  const ir::Variable x = function.add_variable("X");
  const ir::Variable rows = function.add_variable();
  const ir::Operand one = ir::Operand::of(Value(std::int64_t{1}));
  const ir::Operand i = ir::Operand::of(function.add_variable("i"));
  const auto apply = [](const Operator& op, std::vector<ir::Operand> inputs, ir::Variable output) {
    return ir::Statement{ir::Instruction{
        .action = ir::Instruction::Action::apply, .op = &op, .inputs = std::move(inputs), .outputs = {output}}};
  };
  ir::For loop{.counter = i.variable, .first = one, .last = ir::Operand::of(rows), .parallel = ir::Parfor{}};
  loop.body.push_back(apply(assign_index_operator(), {ir::Operand::of(x), i, i, {}, one, {}}, x));
  if (is_endless) loop.body.push_back({ir::While{.condition = one}});
  function.parameters = function.results = {x};
  function.body = {apply(operator_of(Form::row_count), {ir::Operand::of(x)}, rows), {std::move(loop)}};
  EXPECT_FALSE(ir::plan_parfors(function, function.body));
  return {.functions = {function}, .entry_columns = {1}};
}

TEST(Parfor, WritesInPlaceAndAllocatesNothingOnceItIsWarm) {
  const Executable executable(numbering(false), {});
  run_with_threads(1, [&] {
    Context context;
    Machine machine(executable, context);
    const auto run_groups = [&] {
      for (Index rows = 1; rows < 20; ++rows) {
        std::array<Value, 1> arguments{Matrix::filled(rows, 1, 0)};
        const double* cells = arguments[0].matrix().data();
        EXPECT_EQ(machine.run(arguments)[0].matrix().data(), cells);
        EXPECT_EQ(cells[rows - 1], rows);
      }
    };
    run_groups();
    run_groups();
    allocations = 0;
    run_groups();
    EXPECT_EQ(allocations, 0);
  });
}

TEST(Parfor, CancellationReachesEveryWorker) {
  const Executable executable(numbering(true), {});
  std::atomic<bool> cancelled = false;
  std::array<Value, 1> arguments{Matrix::filled(8, 1, 0)};
  Context context;
  Machine machine(executable, context, {.cancelled = &cancelled});
  const std::jthread canceller([&] { cancelled = true; });
  EXPECT_THROW(run_with_threads(3, [&] { machine.run(arguments); }), ScriptFailure);
}

}  // namespace
}  // namespace fanfold::runtime
