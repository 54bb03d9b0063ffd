// Printing, stopping and the clock.
#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"
#include "matrix/print_format.h"
#include "matrix/split/split.h"

namespace fanfold::ops {
namespace {

Value shown(const Arguments& arguments, std::size_t i, Index rows = MatrixLayout().rows) {
  return split::gathered_top(arguments[i], rows, arguments.op().name);
}

std::string printed_text(const Arguments& arguments) {
  if (arguments.size() == 0 || !is_given(arguments, 0)) return {};
  if (arguments.size() == 1) return to_text(shown(arguments, 0));
  std::vector<Value> values;
  for (std::size_t i = 1; i < arguments.size(); ++i) values.push_back(shown(arguments, i));
  return fill_format(string_argument(arguments, 0), values);
}

Value print(const Arguments& arguments) {
  const std::string line = printed_text(arguments);
  if (arguments.context().print) arguments.context().print(line);
  // Or a rank that ran ahead and failed would end the job before the line was out.
  if (split::Ranks* ranks = arguments.context().ranks) ranks->barrier();
  return {};
}

Value to_string(const Arguments& arguments) {
  constexpr Index kMostDecimals = 340;  // enough for the smallest double
  return Value(to_text(shown(arguments, 0, count_argument(arguments, 1)),
                       {.rows = count_argument(arguments, 1),
                        .cols = count_argument(arguments, 2),
                        .decimals = static_cast<int>(std::min(count_argument(arguments, 3), kMostDecimals)),
                        .sparse = boolean_argument(arguments, 4),
                        .separator = string_argument(arguments, 5),
                        .line_end = string_argument(arguments, 6)}));
}

Value stop(const Arguments& arguments) {
  const std::string message = to_text(arguments[0]);
  throw JobError(message.empty() ? "the script stopped" : message);
}

// It is the script that is at fault, and not the data: under `apply` this ends the job, and not just a group.
Value refuse(const Arguments& arguments) { throw InputError(string_argument(arguments, 0)); }

Value assert_true(const Arguments& arguments) {
  if (!boolean_argument(arguments, 0)) fail<JobError>("assertion failed");
  return {};
}

// By the first rank's clock, so that all ranks take the same branches.
Value nanoseconds(const Arguments& arguments) {
  const Index now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  split::Ranks* const ranks = arguments.context().ranks;
  return integer(ranks != nullptr ? ranks->all_gather(now).front() : now);
}

}  // namespace

Table console_operators() {
  return {
      ungathered({.name = "print",
                  .parameters = {{"x", omitted()}},
                  .run = print,
                  .variadic = true,
                  .results = 0,
                  .effect = Effect::ordered}),
      {.name = "stop", .parameters = {{"message"}}, .run = stop, .results = 0, .effect = Effect::ordered},
      {.name = "refuse", .parameters = {{"message"}}, .run = refuse, .effect = Effect::ordered, .callable = false},
      {.name = "assert", .parameters = {{"condition"}}, .run = assert_true, .results = 0, .effect = Effect::ordered},
      ungathered({.name = "time", .form = Form::scalar, .run = nanoseconds, .effect = Effect::ordered}),
      ungathered({"toString",
                  {{"target"},
                   {"rows", integer(100)},
                   {"cols", integer(100)},
                   {"decimal", integer(3)},
                   {"sparse", Value(false)},
                   {"sep", Value(" ")},
                   {"linesep", Value("\n")}},
                  Form::scalar,
                  to_string}),
  };
}

}  // namespace fanfold::ops
