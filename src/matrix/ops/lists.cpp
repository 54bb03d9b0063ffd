// Making lists, taking entries out of them, and calling a function with them.
#include "base/error.h"
#include "matrix/host.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

Value make_list(const Arguments& arguments) {
  List list;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_given(arguments, i)) list.entries.push_back(arguments[i]);
  }
  return Value(std::move(list));
}

Value make_named_list(const Arguments& arguments) {
  List list;
  for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
    list.names.push_back(string_argument(arguments, i));
    list.entries.push_back(any_argument(arguments, i + 1));
  }
  return Value(std::move(list));
}

template <class Item>
void move_item(std::vector<Item>& from, Index position, std::vector<Item>& to) {
  if (from.empty()) return;
  to.push_back(std::move(from[position]));
  from.erase(from.begin() + position);
}

// Gives the rest of the list, and the removed entry as a list of one.
Value remove_entry(const Arguments& arguments) {
  const Index size = std::ssize(list_argument(arguments, 0).entries);
  const Index position = integer_argument(arguments, 1);
  if (position < 1 || position > size) fail<JobError>("entry {} is outside {}", position, describe(arguments[0]));
  Value rest = arguments.take(0);
  List removed;
  move_item(rest.mutable_list().entries, position - 1, removed.entries);
  move_item(rest.mutable_list().names, position - 1, removed.names);
  return Value(List{.entries = {std::move(rest), Value(std::move(removed))}});
}

// The operands are the scope, the function's name, and then a name (empty if there is none) and a value per argument.
Value call_by_name(const Arguments& arguments, bool all_results) {
  List given;
  for (std::size_t i = 2; i + 1 < arguments.size(); i += 2) {
    given.names.push_back(string_argument(arguments, i));
    given.entries.push_back(arguments[i + 1]);
  }
  Context& context = arguments.context();
  return host_of(context).call({integer_argument(arguments, 0), string_argument(arguments, 1), all_results},
                               std::move(given), context);
}

Value eval(const Arguments& arguments) {
  Value result = call_by_name(arguments, false);
  if (result.is(Kind::matrix)) return result;
  if (result.is(Kind::none)) return Matrix::filled(0, 0, 0);
  if (result.is_number()) return Matrix::filled(1, 1, result.number());
  fail<JobError>("`eval` gives a matrix, but `{}` returns {}; use `evalList`", arguments[1].string(), describe(result));
}

Value eval_list(const Arguments& arguments) { return call_by_name(arguments, true); }

Value eval_argument(const Arguments& arguments) {
  return host_of(arguments.context()).argument(static_cast<std::size_t>(count_argument(arguments, 0)));
}

}  // namespace

Table list_operators() {
  return {
      ungathered({.name = "list",
                  .parameters = {{"entry", omitted()}},
                  .form = Form::list,
                  .run = make_list,
                  .variadic = true}),
      ungathered({.name = "named_list",
                  .parameters = {{"name_or_entry"}},
                  .form = Form::list,
                  .run = make_named_list,
                  .variadic = true,
                  .callable = false}),
      ungathered({.name = "remove",
                  .parameters = {{"x"}, {"position"}},
                  .form = Form::list,
                  .run = remove_entry,
                  .results = 2}),
      ungathered({.name = "eval",
                  .parameters = {{"scope"}, {"name"}},
                  .form = Form::matrix,
                  .run = eval,
                  .variadic = true,
                  .effect = Effect::ordered}),
      ungathered({.name = "evalList",
                  .parameters = {{"scope"}, {"name"}},
                  .form = Form::list,
                  .run = eval_list,
                  .variadic = true,
                  .effect = Effect::ordered}),
      ungathered({.name = "eval_argument",
                  .parameters = {{"position"}},
                  .run = eval_argument,
                  .effect = Effect::ordered,
                  .callable = false}),
  };
}

}  // namespace fanfold::ops
