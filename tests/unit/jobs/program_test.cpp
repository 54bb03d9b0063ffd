#include "fanfold/program.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "fanfold/error.h"

namespace fanfold {
namespace {

constexpr const char* kScript = R"(
scale = function(Matrix[Double] X, Double by = 2) return (Matrix[Double] Y, Double total) { Y = X * by; total = sum(Y) }
spin = function() { while (TRUE) print("turn") }
)";

TEST(Program, TakesAndGivesMatricesOnManyThreads) {
  const Program program({.text = kScript});
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 4; ++number) {
    threads.emplace_back([&program, number] {
      const std::vector<double> cells(6000, number);
      for (int turn = 0; turn < 50; ++turn) {
        const auto results = program.call("scale", std::array{Datum{DenseMatrix{3000, 2, cells}}});
        EXPECT_EQ(std::get<DenseMatrix>(results[0].is).cells.back(), 2 * number);
        EXPECT_EQ(std::get<double>(results[1].is), 12000 * number);
      }
    });
  }
}

TEST(Program, RefusesWhatDoesNotFit) {
  const Program program({.text = kScript});
  const std::vector<double> cells(5);
  EXPECT_THROW(program.call("scale", std::array{Datum{DenseMatrix{3, 2, cells}}}), InputError);
  EXPECT_THROW(program.call("scale", {}), InputError);
  EXPECT_THROW(program.call("spin", std::array{Datum{1.0}}), InputError);
  EXPECT_THROW(program.call("scales", {}), InputError);
}

TEST(Program, StopsWhenAskedOrWhenItsCallerThrows) {
  const Program program({.text = kScript});
  std::atomic<bool> stop = false;
  EXPECT_THROW(program.call("spin", {}, {.stop = &stop, .print = [&](std::string_view) { stop = true; }}), Cancelled);
  EXPECT_THROW(program.call("spin", {}, {.while_waiting = [] { throw std::range_error("enough"); }}), std::range_error);
}

}  // namespace
}  // namespace fanfold
