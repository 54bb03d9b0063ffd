// Conversions, which a script asks for or a declared type implies, and questions about what a value is.
#include <algorithm>

#include "base/error.h"
#include "matrix/convert.h"
#include "matrix/number_text.h"
#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

Value parse(const std::string& string, Type type, std::string_view what) {
  if (type == Type::boolean) {
    if (const auto truth = parse_boolean(string)) return Value(*truth);
    fail<JobError>("{} must be TRUE or FALSE, not {}", what, in_quotes(string));
  }
  if (const auto whole = parse_integer(string); whole && type == Type::integer) return Value(*whole);
  const auto real = parse_real(string);
  if (!real) fail<JobError>("{} must be a number, not {}", what, in_quotes(string));
  return type == Type::integer ? Value(truncate(*real)) : Value(*real);
}

// `type` is boolean, integer or real.
Value to_number(const Value& value, Type type, std::string_view what) {
  if (value.is(Kind::string)) return parse(value.string(), type, what);
  if (type == Type::boolean) return Value(to_boolean(value, what));
  return type == Type::integer ? Value(to_integer(value, what)) : Value(to_real(value, what));
}

Value expect(const Arguments& arguments) {
  const Value& value = arguments[0];
  const auto type = static_cast<Type>(arguments[1].integer());
  const std::string& what = arguments[2].string();
  const auto require = [&](bool holds, std::string_view needed) {
    if (!holds) fail<JobError>("{} must be {}, not {}", what, needed, describe(value));
  };
  if (value.is(Kind::none)) fail<JobError>("{} has not been set", what);
  switch (type) {
    case Type::any: break;
    case Type::scalar: require(value.is_scalar(), "a scalar"); break;
    case Type::list: require(value.is(Kind::list), "a list"); break;
    case Type::matrix: require(value.is(Kind::matrix), "a matrix"); break;
    case Type::string:
      require(value.is_scalar(), "a string");
      if (!value.is(Kind::string)) return Value(to_text(value));
      break;
    case Type::boolean:
    case Type::integer:
    case Type::real: return to_number(value, type, what);
  }
  return arguments.take(0);
}

// Indexing a list gives a list of one, which the casts see through.
const Value& unwrapped(const Arguments& arguments) {
  const Value* value = &arguments[0];
  while (value->is(Kind::list) && value->list().entries.size() == 1) value = value->list().entries.data();
  return *value;
}

Value as_scalar(const Arguments& arguments) {
  const Value& value = unwrapped(arguments);
  if (value.is_scalar()) return value;
  if (!value.is(Kind::matrix) || value.matrix().size() != 1) {
    fail<JobError>("`as.scalar` needs a 1x1 matrix, not {}", describe(value));
  }
  return Value(value.matrix().at(0, 0));
}

Value as_matrix(const Arguments& arguments) {
  const Value& value = unwrapped(arguments);
  if (value.is(Kind::matrix)) return value;
  if (value.is_number()) return Matrix::filled(1, 1, value.number());
  if (!value.is(Kind::list)) fail<JobError>("`as.matrix` cannot convert {}", describe(value));
  const std::vector<Value>& entries = value.list().entries;
  Matrix column = Matrix::uninitialized(std::ssize(entries), 1);
  std::ranges::transform(entries, column.mutable_data(), [](const Value& entry) {
    return to_real(entry, "each entry of a list that `as.matrix` turns into a column");
  });
  return column;
}

Value as_list(const Arguments& arguments) {
  const std::vector<Value>& entries = list_argument(arguments, 0).entries;
  return entries.size() == 1 && entries[0].is(Kind::list) ? entries[0] : arguments[0];
}

template <Type type>
Value as_number(const Arguments& arguments) {
  return to_number(unwrapped(arguments), type, "the value to convert");
}

Value exists(const Arguments& arguments) { return Value(is_given(arguments, 0)); }

Value is_matrix(const Arguments& arguments) { return Value(arguments[0].is(Kind::matrix)); }

}  // namespace

Table cast_operators() {
  return {
      ungathered({.name = "expect",
                  .parameters = {{"value"}, {"type"}, {"what"}},
                  .form = Form::expect,
                  .run = expect,
                  .callable = false}),
      ungathered({"as.scalar", {{"x"}}, Form::scalar, as_scalar}),
      ungathered({"as.matrix", {{"x"}}, Form::matrix, as_matrix}),
      ungathered({"as.list", {{"x"}}, Form::list, as_list}),
      ungathered({"as.logical", {{"x"}}, Form::scalar, as_number<Type::boolean>}),
      ungathered({"as.integer", {{"x"}}, Form::scalar, as_number<Type::integer>}),
      ungathered({"as.double", {{"x"}}, Form::scalar, as_number<Type::real>}),
      ungathered({"exists", {{"variable"}}, Form::scalar, exists}),
      ungathered(
          {.name = "is_matrix", .parameters = {{"x"}}, .form = Form::scalar, .run = is_matrix, .callable = false}),
  };
}

}  // namespace fanfold::ops
