#include "table/write/hive_path.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include <climits>

#include "base/error.h"
#include "table/cell_text.h"

namespace fanfold::table {
namespace {

constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";

void append_escaped(std::string_view plain, std::string& out) {
  constexpr std::string_view kSyntax = "\"#%'*/:=?\\\x7f{[]^";
  for (const char byte : plain) {
    if (static_cast<unsigned char>(byte) < ' ' || kSyntax.find(byte) != std::string_view::npos) {
      out += text("%{:02X}", static_cast<int>(byte));
    } else {
      out += byte;
    }
  }
}

std::string value_text(const arrow::Field& field, const arrow::Array& column, std::int64_t row) {
  if (column.IsNull(row)) return std::string(kNullValue);
  std::string value;
  cell_printer(column)(row, value);
  if (value == kNullValue) {
    fail<InputError>("--hive: column `{}` holds the text `{}`, which would read back as null", field.name(), value);
  }
  // Spark knows a timestamp only with a space before its time of day.
  if (column.type_id() == arrow::Type::TIMESTAMP) value[value.find('T')] = ' ';
  return value;
}

std::string folder_name(const arrow::Field& field, const std::string& value) {
  constexpr std::size_t kShownBytes = 40;
  std::string name;
  append_escaped(field.name(), name);
  // Readers pass over folders that start with either.
  if (name.starts_with('.') || name.starts_with('_')) name.replace(0, 1, name[0] == '.' ? "%2E" : "%5F");
  name += '=';
  append_escaped(value, name);
  if (name.size() > NAME_MAX) {
    std::size_t shown = kShownBytes;
    while (shown > 0 && (name[shown] & 0xC0) == 0x80) --shown;  // not within a UTF-8 character
    fail<InputError>("--hive: a value of column `{}` needs a folder name of {} bytes, and the most is {}: `{}...`",
                     field.name(), name.size(), NAME_MAX, name.substr(0, shown));
  }
  return name;
}

}  // namespace

std::string hive_path(const arrow::FieldVector& fields, const arrow::ArrayVector& keys, std::int64_t row) {
  std::string path;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    if (at > 0) path += '/';
    path += folder_name(*fields[at], value_text(*fields[at], *keys[at], row));
  }
  if (constexpr std::size_t kMost = PATH_MAX - sizeof "/part-00000.csv"; path.size() > kMost) {
    fail<InputError>("--hive: a key needs a path of {} bytes, and the most is {}; use fewer or shorter key columns",
                     path.size(), kMost);
  }
  return path;
}

}  // namespace fanfold::table
