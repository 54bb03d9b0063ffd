// Making lists and taking entries out of them.
#include "base/error.h"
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

}  // namespace

Table list_operators() {
  return {
      {.name = "list", .parameters = {{"entry", omitted()}}, .form = Form::list, .run = make_list, .variadic = true},
      {.name = "named_list",
       .parameters = {{"name_or_entry"}},
       .form = Form::list,
       .run = make_named_list,
       .variadic = true,
       .callable = false},
      {.name = "remove", .parameters = {{"x"}, {"position"}}, .form = Form::list, .run = remove_entry, .results = 2},
  };
}

}  // namespace fanfold::ops
