#include "jobs/apply/call.h"

#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"
#include "jobs/common/job_setup.h"
#include "table/csv/cells.h"

namespace fanfold::jobs {
namespace {

using Input = dml::Signature::Input;

// The position of the parameter or return value called `name`.
template <class Declared>
std::size_t find_declared(const std::vector<Declared>& all, const std::string& name, std::string_view asker,
                          const std::string& function, std::string_view noun) {
  std::vector<std::string> names;
  std::string list;
  for (const Declared& each : all) {
    if (each.name == name) return names.size();
    list += text("{}`{}`", names.empty() ? "" : ", ", each.name);
    names.push_back(each.name);
  }
  if (names.empty()) fail<InputError>("{}: `{}` has no {} `{}`, nor any other", asker, function, noun, name);
  fail<InputError>("{}: `{}` has no {} `{}`; did you mean `{}`?\n  its {}s are {}", asker, function, noun, name,
                   nearest_name(name, names).value_or(""), noun, list);
}

Value parse_literal(const Input& input, const std::string& literal) {
  const auto boolean = table::csv::parse_boolean(literal);
  const auto integer = table::csv::parse_integer(literal);
  const auto real = table::csv::parse_real(literal, false);
  const auto refuse = [&](std::string_view wanted) {
    return InputError(text("--arg {0}: `{0}` takes {1}, but was given `{2}`", input.name, wanted, literal));
  };
  switch (input.type) {
    case Type::string: return Value(literal);
    case Type::boolean:
      if (boolean || literal == "0" || literal == "1") return Value(boolean.value_or(literal == "1"));
      throw refuse("TRUE or FALSE");
    case Type::integer:
      if (integer) return Value(*integer);
      throw refuse("an integer");
    case Type::real:
      if (real) return Value(*real);
      throw refuse("a number");
    case Type::list: fail<InputError>("--arg {0}: `{0}` is a list, which cannot be given as an argument", input.name);
    default:
      if (boolean) return Value(*boolean);
      if (integer) return Value(*integer);
      return real ? Value(*real) : Value(literal);
  }
}

}  // namespace

Call::Call(const ApplyOptions& options)
    : function_(dml::ExportedFunction::find(options.function, dml::Library::of(options.library))) {
  bind_arguments(options.arguments);
  choose_outputs(options.per_row);
}

void Call::respell_columns(const table::Dataset& dataset) {
  for (auto& [parameter, columns] : matrices_) columns = columns_named(dataset, columns, "--arg " + parameter);
}

void Call::bind_arguments(const std::vector<ApplyOptions::Argument>& arguments) {
  const std::vector<Input>& inputs = signature().inputs;
  std::vector<const std::string*> given(inputs.size());
  for (const auto& [parameter, argument] : arguments) {
    const std::size_t input = find_declared(inputs, parameter, "--arg", signature().name, "parameter");
    if (given[input] != nullptr) fail<InputError>("--arg: `{}` is given twice", parameter);
    given[input] = &argument;
  }

  bindings_.resize(inputs.size());
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const Input& input = inputs[at];
    const bool is_matrix = input.type == Type::matrix;
    if (given[at] == nullptr) {
      if (input.has_default) continue;
      fail<InputError>("parameter `{1}` of `{0}` is not bound and has no default; pass --arg {1}={2}", signature().name,
                       input.name, is_matrix ? "COLUMNS" : "VALUE");
    }
    if (is_matrix) {
      matrices_.push_back({input.name, parse_column_list(*given[at], "--arg " + input.name)});
      bindings_[at] = dml::Columns{std::ssize(matrices_.back().columns)};
    } else {
      bindings_[at] = parse_literal(input, *given[at]);
    }
  }
}

void Call::choose_outputs(const std::vector<std::string>& per_row) {
  using Of = dml::RowMeaning::Of;
  const auto& outputs = signature().outputs;
  for (const std::string& name : per_row) {
    kept_outputs_.push_back(find_declared(outputs, name, "--per-row", signature().name, "return value"));
    const Of rows = outputs[kept_outputs_.back()].rows.of;
    if (rows == Of::terms || rows == Of::future_steps) {
      fail<InputError>("--per-row: the rows of `{}` are declared to be {}, not the input's rows", name,
                       rows == Of::terms ? "terms" : "future steps");
    }
  }
  for (std::size_t output = 0; per_row.empty() && output < outputs.size(); ++output) kept_outputs_.push_back(output);
  for (const std::size_t output : kept_outputs_) {
    if (outputs[output].type != Type::list) continue;
    fail<InputError>("`{}` returns the list `{}`, which no column can hold; return its entries separately",
                     signature().name, outputs[output].name);
  }
}

std::optional<Value> Call::scalar(std::size_t input) const {
  if (!bindings_[input]) return signature().inputs[input].literal_default;
  const Value* given = std::get_if<Value>(&*bindings_[input]);
  return given != nullptr ? std::optional(*given) : std::nullopt;
}

std::optional<std::vector<std::string>> Call::terms(std::size_t output) const {
  const dml::RowMeaning& rows = signature().outputs[output].rows;
  if (rows.of != dml::RowMeaning::Of::terms) return std::nullopt;
  std::vector<std::string> names;
  for (const auto& [is_intercept, parameter] : rows.terms) {
    if (!is_intercept) {
      const auto matrix = std::ranges::find(matrices_, parameter, &BoundMatrix::parameter);
      if (matrix == matrices_.end()) return std::nullopt;
      names.insert(names.end(), matrix->columns.begin(), matrix->columns.end());
      continue;
    }
    const auto& inputs = signature().inputs;
    const auto toggle = std::ranges::find(inputs, parameter, &Input::name);
    const std::optional<Value> on = toggle == inputs.end() ? Value(true) : scalar(toggle - inputs.begin());
    if (!on || !on->is_number()) return std::nullopt;
    if (on->number() != 0) names.emplace_back("intercept");
  }
  return names;
}

}  // namespace fanfold::jobs
