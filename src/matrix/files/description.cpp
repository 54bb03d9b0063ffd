#include "matrix/files/description.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/suggest.h"
#include "matrix/convert.h"
#include "matrix/files/text_file.h"
#include "matrix/number_text.h"

namespace fanfold::files {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kFormatNames{"text", "mm", "csv", "libsvm", "npy", "parquet"};
constexpr std::array kUnsupportedFormats{"binary", "compressed", "hdf5", "jsonl", "proto", "federated", "cog"};
constexpr std::array kValueTypeNames{"boolean", "int", "double", "string"};  // in Kind's order, from Kind::boolean
constexpr std::array kUsedNames{"data_type", "value_type", "format",  "rows",      "cols",   "nnz",   "header",
                                "sep",       "fill",       "default", "naStrings", "sparse", "indSep"};
// These say nothing about how to read the formats that fanfold knows.
constexpr std::array kIgnoredNames{"author",        "created",       "description", "privacy",
                                   "rows_in_block", "cols_in_block", "schema"};

// One setting, read as the type that it should have. People who write metadata by hand put numbers in quotes too.
struct Reading {
  const Setting& setting;
  const std::string& source;

  [[noreturn]] void reject(std::string_view needed) const {
    const Value& value = setting.value;
    const std::string shown = value.is_scalar() ? to_text(value) : describe(value);
    fail<InputError>("{}: `{}` must be {}, not {}", source, setting.name, needed,
                     value.is(Kind::string) ? in_quotes(shown) : shown);
  }

  [[nodiscard]] const std::string& string() const {
    if (!setting.value.is(Kind::string)) reject("a string");
    return setting.value.string();
  }

  [[nodiscard]] double number() const {
    if (setting.value.is_number()) return setting.value.number();
    const auto parsed = setting.value.is(Kind::string) ? parse_real(string()) : std::nullopt;
    if (!parsed) reject("a number");
    return *parsed;
  }

  [[nodiscard]] bool boolean() const {
    if (setting.value.is_number()) return setting.value.number() != 0;
    const auto parsed = setting.value.is(Kind::string) ? parse_boolean(string()) : std::nullopt;
    if (!parsed) reject("true or false");
    return *parsed;
  }

  // -1 stands for unknown.
  [[nodiscard]] std::optional<Index> count() const {
    const double value = number();
    if (value == -1) return std::nullopt;
    if (value < 0 || value != std::floor(value)) reject("a whole number of 0 or more");
    return truncate(value);
  }

  [[nodiscard]] std::size_t choice(std::span<const char* const> names, std::string_view needed) const {
    const auto found = std::ranges::find_if(names, [&](auto name) { return equal_but_for_case(name, string()); });
    if (found == names.end()) reject(needed);
    return found - names.begin();
  }

  [[nodiscard]] std::vector<std::string> strings() const {
    const Value& value = setting.value;
    std::vector<std::string> all;
    for (const Value& entry : value.is(Kind::list) ? std::span(value.list().entries) : std::span(&value, 1)) {
      if (!entry.is_scalar()) reject("a string or a list of strings");
      all.push_back(to_text(entry));
    }
    return all;
  }

  [[nodiscard]] const std::string& separator() const {
    if (string().empty() || string().find_first_of("\r\n\"0123456789.") != std::string::npos) {
      reject("a separator with no digit, point, quote or line break");
    }
    return string();
  }
};

void require_known(const std::string& name, const std::string& source) {
  std::vector<std::string> known(kUsedNames.begin(), kUsedNames.end());
  known.insert(known.end(), kIgnoredNames.begin(), kIgnoredNames.end());
  if (std::ranges::count(known, name) > 0) return;
  fail<InputError>("{}: unknown key {}; the nearest is `{}`", source, in_quotes(name),
                   nearest_name(name, known).value_or(""));
}

Value scalar_from(const nlohmann::json& json) {
  if (json.is_boolean()) return Value(json.get<bool>());
  if (json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX) return Value(json.get<double>());
  if (json.is_number_integer()) return Value(json.get<std::int64_t>());
  if (json.is_number()) return Value(json.get<double>());
  return json.is_string() ? Value(json.get<std::string>()) : Value();
}

Settings read_metadata(const std::string& path) {
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(read_text_file(path).content);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail<InputError>("{}: not valid JSON: {}", path, message.substr(message.find("] ") + 2));
  }
  if (!json.is_object()) fail<InputError>("{}: metadata must be a JSON object", path);
  Settings settings;
  for (const auto& [name, entry] : json.items()) {
    if (!entry.is_array()) {
      settings.push_back({name, scalar_from(entry)});
      continue;
    }
    List list;
    for (const auto& item : entry) list.entries.push_back(scalar_from(item));
    settings.push_back({name, Value(std::move(list))});
  }
  return settings;
}

bool agree(const Setting& a, const Setting& b) {
  const std::string first = to_text(a.value);
  const std::string second = to_text(b.value);
  return equal_but_for_case(first, second) || (parse_real(first) && parse_real(first) == parse_real(second));
}

bool is_unknown_size(const Setting& setting) {
  return setting.name != "default" && setting.value.is_number() && setting.value.number() == -1;
}

}  // namespace

std::optional<std::string> why_unsupported(std::string_view setting, std::string_view value) {
  const auto is = [&](std::string_view name) { return equal_but_for_case(name, value); };
  if (setting == "data_type" && is("frame")) return "frames are not supported";
  if (setting == "data_type" && is("list")) return "files of lists are not supported";
  if (setting != "format" || std::ranges::none_of(kUnsupportedFormats, is)) return std::nullopt;
  return text("SystemDS's `{}` format is not supported", value);
}

Description describe_file(const Settings& settings, const std::string& source) {
  Description file;
  bool is_scalar = false;
  Kind scalar_kind = Kind::real;
  for (const Setting& setting : settings) {
    const std::string& name = setting.name;
    const Reading value{setting, source};
    require_known(name, source);
    if (const auto refusal = setting.value.is(Kind::string) ? why_unsupported(name, value.string()) : std::nullopt)
      fail<InputError>("{}: {}", source, *refusal);
    if (name == "data_type") is_scalar = value.choice(std::array{"matrix", "scalar"}, R"("matrix" or "scalar")") == 1;
    if (name == "value_type") {
      scalar_kind = static_cast<Kind>(1 + value.choice(kValueTypeNames, R"("double", "int", "boolean" or "string")"));
    }
    if (name == "format") {
      file.format =
          static_cast<Format>(value.choice(kFormatNames, R"("text", "mm", "csv", "libsvm", "npy" or "parquet")"));
    }
    if (name == "indSep") file.index_separator = value.separator();
    if (name == "rows") file.rows = value.count();
    if (name == "cols") file.cols = value.count();
    if (name == "nnz") file.non_zeros = value.count();
    if (name == "header") file.header = value.boolean();
    if (name == "sep") file.separator = value.separator();
    if (name == "fill") file.fill = value.boolean();
    if (name == "default") file.fill_value = value.number();
    if (name == "naStrings") file.missing = value.strings();
    if (name == "sparse") file.omit_zeros = value.boolean();
    if (name == "description" && setting.value.is(Kind::string)) file.comment = value.string();
  }
  if (file.format == Format::libsvm && (file.separator.find(file.index_separator) != std::string::npos ||
                                        file.index_separator.find(file.separator) != std::string::npos ||
                                        file.index_separator.find_first_of(" \t#") != std::string::npos)) {
    fail<InputError>("{}: `indSep` must differ from `sep`, and hold no blank or #", source);
  }
  if (is_scalar) file.kind = scalar_kind;
  return file;
}

Description describe_input(const std::string& path, const Settings& arguments) {
  Description given = describe_file(arguments, "`read`");
  const std::string metadata = metadata_path(path.substr(0, path.find_last_not_of('/') + 1));
  if (access(metadata.c_str(), F_OK) != 0) return given;
  Settings settings = read_metadata(metadata);
  describe_file(settings, metadata);  // so that a bad entry is blamed on the file
  std::erase_if(settings, is_unknown_size);
  for (const Setting& argument : arguments) {
    if (is_unknown_size(argument)) continue;
    const auto stored = std::ranges::find(settings, argument.name, &Setting::name);
    if (stored != settings.end() && argument.name != "naStrings" && !agree(*stored, argument)) {
      fail<InputError>("{}: `{}` is {}, but `read` was given {}", metadata, argument.name, to_text(stored->value),
                       to_text(argument.value));
    }
    settings.push_back(argument);
  }
  return describe_file(settings, metadata);
}

std::string metadata_text(const Description& description) {
  const bool is_matrix = description.kind == Kind::matrix;
  const Format format = is_matrix ? description.format.value_or(Format::text) : Format::text;
  Json json;
  json["data_type"] = is_matrix ? "matrix" : "scalar";
  json["value_type"] = is_matrix ? "double" : kValueTypeNames.at(static_cast<std::size_t>(description.kind) - 1);
  if (description.rows) json["rows"] = *description.rows;
  if (description.cols) json["cols"] = *description.cols;
  if (description.non_zeros) json["nnz"] = *description.non_zeros;
  json["format"] = kFormatNames.at(static_cast<std::size_t>(format));
  if (format == Format::csv) {
    json["header"] = description.header;
    json["sep"] = description.separator;
  }
  if (format == Format::libsvm) {
    json["sep"] = description.separator;
    json["indSep"] = description.index_separator;
  }
  if (!description.comment.empty()) json["description"] = description.comment;
  return json.dump(4, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fanfold::files
