// `read` and `write`. The formats are in matrix/files.
#include "matrix/files/files.h"

#include "matrix/ops/arguments.h"
#include "matrix/ops/topics.h"

namespace fanfold::ops {
namespace {

files::Settings settings_from(const Arguments& arguments, std::size_t first) {
  files::Settings settings;
  for (std::size_t i = first; i < arguments.size(); ++i) {
    if (is_given(arguments, i)) settings.push_back({std::string(arguments.op().parameters[i].name), arguments[i]});
  }
  return settings;
}

Value read(const Arguments& arguments) {
  return files::read_value(string_argument(arguments, 0), settings_from(arguments, 1), arguments.context());
}

Value write(const Arguments& arguments) {
  if (!arguments[0].is(Kind::matrix) && !arguments[0].is_scalar()) wrong_argument(arguments, 0, "a matrix or a scalar");
  files::write_value(arguments[0], string_argument(arguments, 1), settings_from(arguments, 2), arguments.context());
  return {};
}

std::vector<Parameter> with_settings(std::vector<Parameter> parameters, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) parameters.push_back({name, omitted()});
  return parameters;
}

}  // namespace

Table file_operators() {
  return {
      ungathered({.name = "read",
                  .parameters = with_settings({{"path"}}, {"format", "rows", "cols", "nnz", "data_type", "value_type",
                                                           "header", "sep", "fill", "default", "naStrings", "indSep"}),
                  .run = read,
                  .effect = Effect::ordered}),
      ungathered({.name = "write",
                  .parameters =
                      with_settings({{"x"}, {"path"}}, {"format", "header", "sep", "sparse", "description", "indSep"}),
                  .run = write,
                  .results = 0,
                  .effect = Effect::ordered}),
  };
}

}  // namespace fanfold::ops
