#include "jobs/apply/fill_rules.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "table/csv/cells.h"

namespace fanfold::jobs {
namespace {

double value_for(const BoundColumn& column, const std::string& written, const Call& call) {
  if (column.factor) {
    const Factor& factor = call.factors()[*column.factor];
    const auto levels = std::span(factor.levels).first(factor.known);
    const auto level = std::ranges::find(levels, written);
    if (level != levels.end()) return static_cast<double>(level - levels.begin());
    fail<InputError>("--fill: cat({}) has no level `{}`; its levels are {}", column.name, written,
                     table::list_of(levels));
  }
  if (const auto number = table::csv::parse_real(written, false)) return *number;
  if (const auto boolean = table::csv::parse_boolean(written)) return *boolean ? 1 : 0;
  fail<InputError>("--fill: `{}` takes a number or `previous`, but was given `{}`", column.name, written);
}

}  // namespace

std::vector<FillRule> fill_rules(const Call& call, const table::Dataset& dataset, const ApplyOptions& options) {
  std::map<std::string, std::string> given;
  for (const auto& [written, value] : options.fills) {
    const std::string name = dataset.column_named(written, "--fill");
    if (name == options.time) fail<InputError>("--fill: `{}` is the time column, which fills itself", name);
    if (!given.emplace(name, value).second) fail<InputError>("--fill: `{}` is given twice", name);
  }

  std::vector<FillRule> rules;
  for (const BoundMatrix& matrix : call.matrices()) {
    if (matrix.side) continue;
    for (const BoundColumn& column : matrix.columns) {
      FillRule& rule = rules.emplace_back(column.name);
      const auto fill = given.find(column.name);
      if (column.name == options.time && !column.factor) rule.from = FillRule::From::time;
      if (fill == given.end()) continue;
      rule.from = fill->second == "previous" ? FillRule::From::previous : FillRule::From::value;
      if (rule.from == FillRule::From::value) rule.value = value_for(column, fill->second, call);
    }
  }
  for (const auto& fill : given) {
    if (std::ranges::count(rules, fill.first, &FillRule::column) > 0) continue;
    fail<InputError>("--fill: column `{}` is not bound to any parameter", fill.first);
  }
  return rules;
}

}  // namespace fanfold::jobs
