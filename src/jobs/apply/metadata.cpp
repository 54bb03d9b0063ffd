#include "jobs/apply/metadata.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "dml/workspace.h"
#include "jobs/apply/group_result.h"
#include "jobs/common/job_setup.h"
#include "matrix/convert.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Value& scalar) {
  if (scalar.is(Kind::boolean)) return scalar.boolean();
  if (scalar.is(Kind::integer)) return scalar.integer();
  if (scalar.is(Kind::real) && std::isfinite(scalar.real())) return scalar.real();
  return to_text(scalar);
}

Json json_of(const Factor& factor) {
  const auto levels = std::span(factor.levels).first(factor.known);
  return {{"levels", std::vector(levels.begin(), levels.end())},
          {"reference", levels.empty() ? Json() : Json(levels[factor.reference])}};
}

// Those that a job without any of them has never had, so that what an older fanfold began can still be resumed.
JobFacts later_facts(const Call& call, const ApplyOptions& options, std::span<const SideTable> sides) {
  JobFacts facts;
  if (!options.long_returns.empty()) facts.push_back({"--long", fact_of(options.long_returns)});
  if (!options.time.empty()) {
    std::vector<std::string> fills;
    for (const auto& [column, value] : options.fills) fills.push_back(text("{}={}", column, value));
    std::ranges::sort(fills);
    facts.insert(facts.end(), {{"--time", options.time}, {"--every", options.every}, {"--fill", fact_of(fills)}});
  }
  for (const Factor& factor : call.factors()) {
    facts.push_back({text("cat({})", factor.name), std::to_string(factor.known) + " levels"});
  }
  for (const SideTable& side : sides) {
    const std::string flag = text("--with {}{}{}", side.name, side.holds_models() ? "" : "=", side.path);
    for (const JobFact& fact : side.dataset->facts()) facts.push_back({text("{} of {}", fact.name, flag), fact.value});
  }
  return facts;
}

}  // namespace

std::string describe_as_json(const Call& call, const ApplyOptions& options, Shape shape) {
  constexpr std::array kShapeNames{"lists", "wide", "per-row", "long"};
  const dml::Signature& signature = call.signature();
  Json columns = Json::object();
  Json factors = Json::object();
  for (const BoundMatrix& matrix : call.matrices()) {
    for (const auto& [name, factor] : matrix.columns) {
      columns[matrix.parameter].push_back(name);
      if (factor) factors[matrix.parameter][name] = json_of(call.factors()[*factor]);
    }
  }
  Json arguments = Json::object();
  for (std::size_t input = 0; input < signature.inputs.size(); ++input) {
    if (const auto scalar = call.scalar(input)) arguments[signature.inputs[input].name] = json_of(*scalar);
  }
  Json returns = Json::array();
  Json terms = Json::object();
  for (const std::size_t output : call.kept_outputs()) {
    returns.push_back(signature.outputs[output].name);
    if (const auto names = call.term_names(output)) terms[signature.outputs[output].name] = *names;
  }

  Json description;
  description["format_version"] = factors.empty() && shape != Shape::long_rows ? 1 : kNewestFormatVersion;
  description["function"] = options.function;
  description["name"] = signature.name;
  description["shape"] = kShapeNames.at(static_cast<std::size_t>(shape));
  description["by"] = options.by;
  description["order_by"] = options.order_by;
  description["drop_nulls"] = options.drop_nulls;
  description["seed"] = options.seed ? Json(*options.seed) : Json();
  description["columns"] = columns;
  description["arguments"] = arguments;
  description["returns"] = returns;
  description["terms"] = terms;
  if (!factors.empty()) description["factors"] = factors;
  for (const BoundMatrix& matrix : call.matrices()) {
    if (matrix.side) description["tables"][matrix.parameter] = matrix.selection.table;
  }
  if (!options.time.empty()) {
    description["time"] = {{"column", options.time}, {"every", options.every}, {"fill", Json::object()}};
    for (const auto& [column, value] : options.fills) description["time"]["fill"][column] = value;
  }
  for (const ApplyOptions::Table& table : options.with) description["with"].push_back(flag_text_of(table));
  for (const dml::Module* module : call.workspace().dependencies()) {
    const auto& [name, content] = *module->script.file;
    if (module->origin == dml::Origin::library)
      description["library"][name] = text("{:016x}", table::hash_key(content.data(), content.size()));
  }
  return description.dump(-1, ' ', false, Json::error_handler_t::replace);
}

JobFacts facts_of_scripts(const Call& call) {
  JobFacts facts;
  for (const dml::Module* module : call.workspace().dependencies()) {
    const SourceFile& file = *module->script.file;
    facts.push_back({text("the script `{}`", file.name), file.text + "\n"});
  }
  return facts;
}

JobFacts facts_of(const Call& call, const ApplyOptions& options, std::uint32_t partitions,
                  const table::Dataset& dataset, std::span<const SideTable> sides) {
  const auto on_or_off = [](bool flag) { return flag ? "on" : "off"; };
  std::vector<std::string> arguments;
  for (const auto& [parameter, argument] : options.arguments) arguments.push_back(text("{}={}", parameter, argument));
  std::ranges::sort(arguments);
  JobFacts facts{{"the command", "apply"},
                 {"the function", options.function},
                 {"--arg", fact_of(arguments)},
                 {"--by", fact_of(options.by)},
                 {"--order-by", fact_of(options.order_by)},
                 {"--drop-nulls", on_or_off(options.drop_nulls)},
                 {"--wide", on_or_off(options.wide)},
                 {"--per-row", fact_of(options.per_row)},
                 {"--strict", on_or_off(options.strict)},
                 {"--group-timeout", text("{}", options.group_timeout)},
                 {"--seed", options.seed ? std::to_string(*options.seed) : "none"},
                 {"--no-fuse", on_or_off(!options.fuse)}};
  std::ranges::move(facts_of_scripts(call), std::back_inserter(facts));
  std::ranges::move(dataset.facts(), std::back_inserter(facts));
  const JobFacts later = later_facts(call, options, sides);
  facts.insert(facts.end(), later.begin(), later.end());
  const int version = later.empty() ? 1 : kResultFormatVersion;
  facts.push_back({"the form of saved results", text("version {}, in {} partitions", version, partitions)});
  return facts;
}

}  // namespace fanfold::jobs
