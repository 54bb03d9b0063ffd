#include "jobs/apply/call.h"

#include <algorithm>

#include "base/error.h"
#include "base/suggest.h"
#include "jobs/apply/side_table.h"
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

Value parse_literal(const Input& input, const std::string& literal, const std::string& asker) {
  const auto boolean = table::csv::parse_boolean(literal);
  const auto integer = table::csv::parse_integer(literal);
  const auto real = table::csv::parse_real(literal, false);
  const auto refuse = [&](std::string_view wanted) {
    return InputError(text("{}: `{}` takes {}, but was given `{}`", asker, input.name, wanted, literal));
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
    case Type::list: fail<InputError>("{}: `{}` is a list, which cannot be given as an argument", asker, input.name);
    default:
      if (boolean) return Value(*boolean);
      if (integer) return Value(*integer);
      return real ? Value(*real) : Value(literal);
  }
}

}  // namespace

dml::ExportedFunction find_function(const ApplyOptions& options) {
  dml::Library library = dml::Library::of(options.library);
  if (options.source.empty()) return dml::ExportedFunction::find(options.function, std::move(library));
  return dml::ExportedFunction::find_in({"<source>", options.source}, options.function, std::move(library));
}

Call::Call(const ApplyOptions& options) : function_(find_function(options)) {
  bind_arguments(options.arguments);
  const auto holds_models = [](const ApplyOptions::Table& table) { return table.name.empty(); };
  if (std::ranges::none_of(options.with, holds_models)) require_all_bound("");
  choose_outputs(options);
}

void Call::bind_arguments(const std::vector<ApplyOptions::Argument>& arguments) {
  const std::vector<Input>& inputs = signature().inputs;
  std::vector<const std::string*> given(inputs.size());
  for (const auto& [parameter, argument] : arguments) {
    const std::size_t input = input_named(parameter);
    if (given[input] != nullptr) fail<InputError>("--arg: `{}` is given twice", parameter);
    given[input] = &argument;
  }

  bindings_.resize(inputs.size());
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    if (given[at] == nullptr) continue;
    const std::string asker = "--arg " + inputs[at].name;
    if (inputs[at].type == Type::matrix) {
      matrices_.push_back({inputs[at].name, parse_column_selection(*given[at], asker)});
      bindings_[at] = dml::Columns{};
    } else {
      bind_literal(at, *given[at], asker);
    }
  }
}

void Call::bind_literal(std::size_t input, const std::string& literal, const std::string& asker) {
  bindings_[input] = parse_literal(signature().inputs[input], literal, asker);
}

void Call::require_all_bound(const std::string& hint) const {
  for (std::size_t at = 0; at < bindings_.size(); ++at) {
    const Input& input = signature().inputs[at];
    if (bindings_[at] || input.has_default) continue;
    fail<InputError>("parameter `{1}` of `{0}` is not bound and has no default; pass --arg {1}={2}{3}",
                     signature().name, input.name, input.type == Type::matrix ? "COLUMNS" : "VALUE", hint);
  }
}

void Call::find_continuation(std::span<const SideTable> sides) {
  const auto state = std::ranges::find(stored_, "state", &StoredArgument::parameter);
  const auto is_future = [&](std::size_t output) { return declares(output, dml::RowMeaning::Of::future_steps); };
  if (state == stored_.end() || std::ranges::none_of(kept_outputs_, is_future)) return;
  const SideTable& side = sides[state->side];
  if (!side.description || side.description->time.empty() || !side.has_column(side.description->time)) return;
  const ModelFile& fit = *side.description;
  const auto is_series = [&](const BoundMatrix& matrix) {
    return !matrix.side && fit.columns.contains(matrix.parameter) && !fit.tables.contains(matrix.parameter);
  };
  continuation_ = {.times = {.parameter = fit.time, .side = state->side, .is_matrix = true},
                   .takes_rows = std::ranges::any_of(matrices_, is_series)};
  const auto own = std::ranges::find_if(matrices_, [](const BoundMatrix& matrix) { return !matrix.side; });
  if (continuation_->takes_rows || own == matrices_.end()) return;
  fail<InputError>(
      "--time: the forecast would be dated after the input's rows, which `{0}` takes; if they are the steps ahead, "
      "leave out --time, or bring them with --with future=FILE --arg {0}=future:COLUMNS",
      own->parameter);
}

std::size_t Call::input_named(const std::string& parameter) const {
  return find_declared(signature().inputs, parameter, "--arg", signature().name, "parameter");
}

std::size_t Call::argument_position(const std::string& parameter) const {
  return std::ranges::count_if(std::span(bindings_).first(input_named(parameter)),
                               [](const auto& bound) { return bound && !std::holds_alternative<Value>(*bound); });
}

Index Call::width_of(const BoundMatrix& matrix) const {
  std::size_t width = 0;
  for (const BoundColumn& column : matrix.columns) width += column.factor ? factors_[*column.factor].indicators() : 1;
  return static_cast<Index>(width);
}

void Call::choose_outputs(const ApplyOptions& options) {
  using Of = dml::RowMeaning::Of;
  const auto& outputs = signature().outputs;
  for (const std::string& name : options.long_returns) {
    kept_outputs_.push_back(find_declared(outputs, name, "--long", signature().name, "return value"));
  }
  for (const std::string& name : options.per_row) {
    kept_outputs_.push_back(find_declared(outputs, name, "--per-row", signature().name, "return value"));
    const Of rows = outputs[kept_outputs_.back()].rows.of;
    if (rows == Of::terms || rows == Of::future_steps) {
      fail<InputError>("--per-row: the rows of `{}` are declared to be {}, not the input's rows; use --long", name,
                       rows == Of::terms ? "terms" : "future steps");
    }
  }
  const bool keeps_all = kept_outputs_.empty();
  for (std::size_t output = 0; keeps_all && output < outputs.size(); ++output) kept_outputs_.push_back(output);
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

void Call::add_terms(const BoundMatrix& matrix, std::vector<Term>& terms) const {
  for (const auto& [name, factor] : matrix.columns) {
    if (!factor) terms.push_back({name});
    for (std::size_t level = 0; factor && level < factors_[*factor].known; ++level) {
      if (level == factors_[*factor].reference) continue;
      terms.push_back({.name = factors_[*factor].term(level), .factor = factor, .level = level});
    }
  }
}

std::optional<std::vector<Term>> Call::terms(std::size_t output) const {
  const dml::RowMeaning& rows = signature().outputs[output].rows;
  if (rows.of != dml::RowMeaning::Of::terms) return std::nullopt;
  std::vector<Term> terms;
  for (const auto& [is_intercept, parameter] : rows.terms) {
    if (!is_intercept) {
      const auto matrix = std::ranges::find(matrices_, parameter, &BoundMatrix::parameter);
      if (matrix == matrices_.end()) return std::nullopt;
      add_terms(*matrix, terms);
      continue;
    }
    const auto& inputs = signature().inputs;
    const auto toggle = std::ranges::find(inputs, parameter, &Input::name);
    const std::optional<Value> on = toggle == inputs.end() ? Value(true) : scalar(toggle - inputs.begin());
    if (!on || !on->is_number()) return std::nullopt;
    if (on->number() != 0) terms.push_back({.name = "intercept", .is_intercept = true});
  }
  return terms;
}

std::optional<std::vector<std::string>> Call::term_names(std::size_t output) const {
  const std::optional<std::vector<Term>> found = terms(output);
  if (!found) return std::nullopt;
  std::vector<std::string> names;
  for (const Term& term : *found) names.push_back(term.name);
  return names;
}

}  // namespace fanfold::jobs
