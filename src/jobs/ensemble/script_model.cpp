#include "jobs/ensemble/script_model.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "dml/diagnostic.h"
#include "dml/lexer.h"
#include "dml/literals.h"
#include "jobs/common/job_setup.h"

namespace fanfold::jobs {

// What the filter expects of one of the model's functions.
struct ScriptModel::Role {
  std::string name;
  std::string_view header;
  std::vector<Type> parameters;  // that the filter passes; any others are settings
  Type result;                   // `any` is a matrix or a number
};

namespace {

bool suits(Type declared, Type wanted) {
  if (declared == Type::any) return true;
  const bool is_number = declared == Type::integer || declared == Type::real || declared == Type::scalar;
  return is_number ? wanted != Type::matrix : declared == Type::matrix && (wanted == declared || wanted == Type::any);
}

std::string_view noun_for(Type wanted) {
  if (wanted == Type::any) return "a matrix or a number";
  return wanted == Type::matrix ? "a matrix" : "a number";
}

Value setting_for(const dml::Declaration& parameter, const std::string& given) {
  Value value = parameter.type == Type::string ? Value(given) : dml::script_argument_value(given);
  const auto require = [&](bool fits, std::string_view wanted) {
    if (!fits) fail<InputError>("--arg: `{}` takes {}, but was given `{}`", parameter.name.text, wanted, given);
  };
  require(parameter.type != Type::integer || value.is(Kind::integer), "an integer");
  require(parameter.type != Type::real || value.is_number(), "a number");
  require(parameter.type != Type::boolean || value.is(Kind::boolean), "TRUE or FALSE");
  require(parameter.type != Type::matrix && parameter.type != Type::list, "more than a scalar");
  return value;
}

void add_script_arguments(std::string_view script, std::set<std::string>& names) {
  for (std::size_t at = script.find('$'); at != std::string_view::npos; at = script.find('$', at + 1)) {
    const std::string_view rest = script.substr(at + 1);
    names.emplace(rest.begin(), std::ranges::find_if_not(rest, dml::is_name_character));
  }
  names.erase("");
}

}  // namespace

ScriptModel::ScriptModel(const ModelSource& source)
    : workspace_(dml::Library::of_trees(source.library), source.arguments) {
  const dml::Module& module = workspace_.load_functions(source.script);
  init_ = compile(module, {"init", "(Integer member) return (Matrix[Double] state)", {Type::integer}, Type::matrix},
                  source);
  step_ = compile(module,
                  {"step",
                   "(Matrix[Double] state, Integer cycle) return (Matrix[Double] state)",
                   {Type::matrix, Type::integer},
                   Type::matrix},
                  source);
  log_weight_ = compile(module,
                        {"log_weight",
                         "(Matrix[Double] state, Matrix[Double] observation) return (Double w)",
                         {Type::matrix, Type::matrix},
                         Type::real},
                        source);
  if (module.find("summary") != nullptr) {
    summary_ =
        compile(module, {"summary", "(Matrix[Double] state) return (Matrix[Double] values)", {Type::matrix}, Type::any},
                source);
  }

  std::vector<std::string> arguments;
  for (const auto& [name, value] : source.arguments) arguments.push_back(text("{}={}", name, value));
  facts_.push_back({"--arg", fact_of(arguments)});
  for (const dml::Module* each : workspace_.dependencies()) {
    const SourceFile& file = *each->script.file;
    facts_.push_back({each == &module ? "the model" : text("the script `{}`", file.name), file.text + "\n"});
    add_script_arguments(file.text, settings_);
  }
  require_all_used(source);
}

std::unique_ptr<ScriptModel::Function> ScriptModel::compile(const dml::Module& module, const Role& role,
                                                            const ModelSource& source) {
  const std::string help = text("a model has `{} = function{}`", role.name, role.header);
  const dml::FunctionDefinition* definition = module.find(role.name);
  if (definition == nullptr) fail<InputError>("`{}` has no function `{}`; {}", source.script.name, role.name, help);
  if (definition->parameters.size() < role.parameters.size()) {
    dml::reject(definition->name.span,
                text("`{}` must take {}", role.name, counted(std::ssize(role.parameters), "parameter")), help);
  }
  if (definition->results.size() != 1)
    dml::reject(definition->name.span, text("`{}` must return one value", role.name), help);
  const dml::Declaration& result = definition->results.front();
  if (!suits(result.type, role.result))
    dml::reject(result.name.span, text("`{}` must return {}", role.name, noun_for(role.result)), help);

  std::vector<std::optional<dml::Binding>> bindings;
  for (const dml::Declaration& parameter : definition->parameters) {
    const auto& [name, span] = parameter.name;
    if (bindings.size() < role.parameters.size()) {
      const Type passed = role.parameters[bindings.size()];
      if (!suits(parameter.type, passed)) dml::reject(span, text("`{}` must be {}", name, noun_for(passed)), help);
      passed == Type::matrix ? bindings.emplace_back(dml::Columns{1}) : bindings.emplace_back(dml::Cell{});
      continue;
    }
    settings_.insert(name);
    if (const auto given = source.arguments.find(name); given != source.arguments.end()) {
      bindings.emplace_back(setting_for(parameter, given->second));
    } else if (parameter.default_value) {
      bindings.emplace_back();
    } else {
      dml::reject(span, text("`{}` has no value", name), text("pass --arg {}=VALUE, or give it a default", name));
    }
  }
  const ir::Program program = workspace_.compile_call({&module, definition}, bindings);
  // NOLINTNEXTLINE(modernize-make-unique): an Executable cannot be moved
  return std::unique_ptr<Function>(new Function{result.name.span, program, {program, {.runs_are_brief = true}}});
}

void ScriptModel::require_all_used(const ModelSource& source) const {
  const std::vector<std::string> names(settings_.begin(), settings_.end());
  for (const auto& [name, value] : source.arguments) {
    if (settings_.contains(name)) continue;
    fail<InputError>("--arg: `{1}` has neither `${0}` nor a further parameter `{0}`{2}", name, source.script.name,
                     names.empty() ? "" : "; " + dml::near_name_or_all(name, names, "settings"));
  }
}

}  // namespace fanfold::jobs
