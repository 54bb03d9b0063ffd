#include "jobs/apply/model_file.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "jobs/apply/metadata.h"

namespace fanfold::jobs {
namespace {

using Json = nlohmann::json;

[[noreturn]] void damaged(const std::string& path, std::string_view cause) {
  fail<InputError>("--with: the record of how `{}` was made is damaged: {}", path, cause);
}

Value value_of(const Json& scalar) {
  if (scalar.is_boolean()) return Value(scalar.get<bool>());
  if (scalar.is_number_integer()) return Value(scalar.get<std::int64_t>());
  return scalar.is_number() ? Value(scalar.get<double>()) : Value(scalar.get<std::string>());
}

Factor factor_of(const std::string& name, const Json& stored, const std::string& path) {
  Factor factor{.name = name, .levels = stored.at("levels").get<std::vector<std::string>>(), .is_from_model = true};
  factor.known = factor.levels.size();
  if (factor.known == 0) return factor;
  const auto reference = std::ranges::find(factor.levels, stored.at("reference").get<std::string>());
  if (reference == factor.levels.end() || std::set(factor.levels.begin(), factor.levels.end()).size() != factor.known) {
    damaged(path, text("the levels of `{}` repeat, or lack the reference", name));
  }
  factor.reference = reference - factor.levels.begin();
  return factor;
}

ModelFile model_of(const Json& description, const std::string& path) {
  if (!description.at("format_version").is_number_unsigned()) damaged(path, "its version is no whole number");
  if (const auto version = description["format_version"].get<std::uint64_t>(); version > kNewestFormatVersion) {
    fail<InputError>("--with: `{}` has format version {}, and this fanfold reads up to {}; use a newer fanfold", path,
                     version, kNewestFormatVersion);
  }
  ModelFile model;
  description.at("shape").get_to(model.shape);
  description.at("by").get_to(model.by);
  model.time = description.value("time", Json::object()).value("column", "");
  description.at("terms").get_to(model.terms);
  for (const auto& [name, scalar] : description.at("arguments").items()) model.arguments[name] = value_of(scalar);
  description.value("tables", Json::object()).get_to(model.tables);
  const Json all_factors = description.value("factors", Json::object());
  for (const auto& [parameter, names] : description.at("columns").items()) {
    const Json factors = all_factors.value(parameter, Json::object());
    for (const std::string& name : names.get<std::vector<std::string>>()) {
      ModelFile::Column& column = model.columns[parameter].emplace_back(name);
      if (factors.contains(name)) column.factor = factor_of(name, factors.at(name), path);
    }
  }
  return model;
}

}  // namespace

ModelFile ModelFile::parse(const std::string& json, const std::string& path) {
  try {
    // Copying a value takes stack for each level.
    const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*item*/) {
      constexpr int kDeepest = 64;
      if (depth > kDeepest) damaged(path, "it is nested too deeply");
      return true;
    };
    return model_of(Json::parse(json, limit_depth), path);
  } catch (const Json::exception& error) {
    damaged(path, error.what());
  }
}

}  // namespace fanfold::jobs
