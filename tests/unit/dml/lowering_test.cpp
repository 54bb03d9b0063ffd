#include <random>
#include <vector>

#include "base/script_error.h"
#include "ir/walk.h"
#include "support.h"

namespace fanfold::dml {
namespace {

// The source text of each instruction of the top level that applies an operator of this form.
std::vector<std::string> places_of(Form form, const std::string& script) {
  const ir::Program program = compile(script);
  std::vector<std::string> places;
  ir::for_each_instruction(program.functions[program.entry].body, [&](const ir::Instruction& instruction) {
    const SourceSpan& span = instruction.site.span;
    if (instruction.op != nullptr && instruction.op->form == form)
      places.push_back(span.file->text.substr(span.begin, span.end - span.begin));
  });
  return places;
}

using Places = std::vector<std::string>;

TEST(Lowering, WritesTheLastOperationStraightIntoTheVariable) {
  const ir::Program program = compile("x = 1; x = x * 2 + x");
  const ir::Function& top = program.functions[program.entry];
  ASSERT_EQ(top.body.size(), 3);
  const auto output = [&](std::size_t i) {
    return top.variables[std::get<ir::Instruction>(top.body[i].is).outputs[0]];
  };
  EXPECT_EQ(output(1), "");
  EXPECT_EQ(output(2), "x");
}

TEST(Lowering, PlacesEachInstructionAtItsOwnText) {
  const std::string script = "X = seq(1, 3)\ny = -sqrt(X[2, 1]) ^ 2 <= 1";
  EXPECT_EQ(places_of(Form::index, script), Places{"X[2, 1]"});
  EXPECT_EQ(places_of(Form::cell, script), (Places{"sqrt(X[2, 1])", "^", "-sqrt(X[2, 1]) ^ 2", "<="}));
}

TEST(Lowering, ChecksOnlyTheReadsThatMayFindNothing) {
  EXPECT_EQ(places_of(Form::expect, R"(
    if (TRUE) { both = 1; one = 1 } else { both = 2 }
    for (i in 1:0) counted = 1
    for (j in seq(1, 0, 1)) stepped = 1
    while (FALSE) { looped = 1; both = looped }
    print(both + one + i + counted + j + stepped + looped))"),
            (Places{"one", "j", "stepped", "looped"}));
}

TEST(Lowering, KeepsOnlyTheFunctionsThatAreReached) {
  const ir::Program program = compile("a = function() { b(); b() }; b = function() { a() }; c = function() {}; a()");
  std::vector<std::string> names;
  for (const ir::Function& function : program.functions) names.push_back(function.name);
  EXPECT_EQ(names, (std::vector<std::string>{"<top level>", "a", "b"}));
}

TEST(Lowering, StopsDefaultsThatMultiply) {
  std::string script = "f0 = function() return (Double r) { r = 1 }\n";
  for (int i = 1; i < 60; ++i) {
    const std::string inner = "f" + std::to_string(i - 1) + "()";
    script += "f" + std::to_string(i) + " = function(Double a = " + inner + " + " + inner + ") return (Double a) {}\n";
  }
  EXPECT_TRUE(is_rejected(script, "the default of `a` depends on more than 1000 other defaults"));
}

TEST(Lowering, CompilesOrLocatesAMistakeInEveryDamagedScript) {
  const std::string script = R"(
    f = function(Matrix[Double] X, Double k = nrow(X) /* rows */) return (Matrix[Double] Y, Integer n) {
      Y = -X ^ 2 %*% t(X[1:2, ]); n = ifdef($n, 1e3)
      parfor (i in seq(1, n, 2), check=0) { if (!(i > k)) Y[i, 1] += 1 else while (FALSE) {} }
    }
    [A, b] = f(X = matrix("1 2\n3 4", rows=2, cols=2))  # a comment
    print(as.scalar(list(a=b)['a'])))";
  ASSERT_NO_THROW(compile(script));
  std::mt19937 random(1);
  int rejected = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string damaged = trial % 10 == 0 ? script.substr(0, 1 + (random() % script.size())) : script;
    const std::string patch = trial % 7 == 0 ? std::string(1, static_cast<char>(random()))
                                             : script.substr(random() % script.size(), random() % 6);
    const std::size_t at = random() % damaged.size();
    damaged.replace(at, random() % 6, patch);
    try {
      compile(damaged);
    } catch (const ScriptError& error) {
      ASSERT_TRUE(error.summary().starts_with("main.dml:")) << damaged;
      ++rejected;
    }
  }
  EXPECT_GT(rejected, 2500);
}

}  // namespace
}  // namespace fanfold::dml
