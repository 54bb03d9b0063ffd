#include "table/scan/folder_columns.h"

#include <arrow/array/builder_binary.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <charconv>

#include "table/csv/column_builder.h"
#include "table/csv/column_type.h"
#include "table/status.h"

namespace fanfold::table {
namespace {

std::string percent_decoded(std::string_view coded) {
  std::string decoded;
  for (std::size_t at = 0; at < coded.size(); ++at) {
    const std::string_view digits = coded.substr(at + 1, 2);
    unsigned char byte = 0;
    const bool is_escape = coded[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += is_escape ? static_cast<char>(byte) : coded[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

// The values as the lines of a file, so that they can be read as its cells are. Nulls are empty.
struct Cells {
  explicit Cells(std::span<const FolderValue* const> folders) {
    for (const FolderValue* folder : folders) content += folder->value.value_or("") + '\n';
    std::string_view rest = content;
    for (const FolderValue* folder : folders) {
      fields.push_back({rest.substr(0, folder->value ? folder->value->size() : 0)});
      rest.remove_prefix(fields.back().raw.size() + 1);
    }
  }

  std::string content;
  std::vector<csv::Field> fields;
};

CsvOptions without_null_words(CsvOptions options) {
  options.nulls.emplace();
  return options;
}

}  // namespace

std::optional<FolderValue> FolderValue::of(std::string_view folder) {
  const std::size_t sign = folder.find('=');
  if (sign == 0 || sign == std::string_view::npos || folder.starts_with('.')) return std::nullopt;
  const std::string_view value = folder.substr(sign + 1);
  return FolderValue{percent_decoded(folder.substr(0, sign)),
                     value == "__HIVE_DEFAULT_PARTITION__" ? std::nullopt : std::optional(percent_decoded(value))};
}

void FolderColumn::add(const FolderValue& folder, const std::string& file) {
  folders_.push_back(&folder);
  files_.push_back(&file);
}

ColumnType FolderColumn::type(const std::string& name, Reading reading, const CsvOptions& options,
                              const Warn& warn) const {
  const auto place = [&](std::int64_t line) { return "the path of " + *files_[line - 1]; };
  arrow::util::InitializeUTF8();
  for (const FolderValue* folder : folders_) {
    if (folder->value && !arrow::util::ValidateUTF8(*folder->value)) return {arrow::field(name, arrow::binary())};
  }

  const CsvOptions plain = without_null_words(options);
  csv::ColumnProfile profile;
  for (std::size_t at = 0; at < folders_.size(); ++at) {
    if (!folders_[at]->value) continue;
    const std::string& value = *folders_[at]->value;
    const auto line = static_cast<std::int64_t>(at) + 1;
    if (value.empty() && reading == Reading::exact)
      return {arrow::field(name, arrow::utf8()), Inference{}, place(line) + " holds an empty value"};
    csv::LineCounter lines({.content = value, .first_line = line});
    profile.add({value}, plain, lines);
  }
  std::vector<std::string> warnings;
  ColumnType found = infer_type(profile, {name, 0, reading, /*shown_elsewhere=*/0}, {plain, place, ','}, warnings);
  std::ranges::for_each(warnings, warn);
  return found;
}

std::shared_ptr<arrow::Array> FolderColumn::values(const TypePointer& type, csv::Spellings spelling) const {
  if (!arrow::is_binary_like(type->id())) {
    const Cells cells(folders_);
    return csv::build_column(cells.fields, type, spelling, {"the list of folders", cells.content},
                             without_null_words({}));
  }
  arrow::BinaryBuilder builder;
  for (const FolderValue* folder : folders_)
    check(folder->value ? builder.Append(*folder->value) : builder.AppendNull());
  return checked(checked(builder.Finish())->View(type));
}

}  // namespace fanfold::table
