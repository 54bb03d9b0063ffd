#include "runtime/machine.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#include "base/script_error.h"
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

}  // namespace
}  // namespace fanfold::runtime
