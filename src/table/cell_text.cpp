#include "table/cell_text.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/float16.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <type_traits>

#include "table/status.h"
#include "table/time_units.h"

namespace fanfold::table {
namespace {

template <class Number>
void append_number(Number value, std::string& out) {
  if (std::isnan(value)) {
    out += "NaN";
    return;
  }
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  out.append(digits.data(), end - digits.data());
  // Without a point, a column of whole doubles would read back as integers.
  const auto is_whole = [](char letter) { return letter == '-' || (letter >= '0' && letter <= '9'); };
  if (std::is_floating_point_v<Number> && std::all_of(digits.data(), end, is_whole)) out += ".0";
}

std::int64_t floor_divide(std::int64_t value, std::int64_t by) { return (value / by) - (value % by < 0 ? 1 : 0); }
std::int64_t floor_remainder(std::int64_t value, std::int64_t by) { return (value % by) + (value % by < 0 ? by : 0); }

// With leading zeros up to `width`, which a sign counts towards.
void append_padded(std::int64_t number, std::ptrdiff_t width, std::string& out) {
  std::array<char, 24> digits;
  const char* end = std::to_chars(digits.begin(), digits.end(), std::abs(number)).ptr;
  if (number < 0) out += '-';
  for (std::ptrdiff_t size = end - digits.data() + (number < 0 ? 1 : 0); size < width; ++size) out += '0';
  out.append(digits.data(), end - digits.data());
}

void append_two_digits(char separator, std::int64_t number, std::string& out) {
  out += {separator, static_cast<char>('0' + (number / 10)), static_cast<char>('0' + (number % 10))};
}

void append_date(std::int64_t days, std::string& out) {
  // The calendar repeats every 400 years, which brings any date within the years that std::chrono has.
  constexpr std::int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days % kDaysPerCycle}}};
  append_padded(static_cast<int>(date.year()) + (days / kDaysPerCycle * 400), 4, out);
  append_two_digits('-', static_cast<unsigned>(date.month()), out);
  append_two_digits('-', static_cast<unsigned>(date.day()), out);
}

void append_timestamp(std::int64_t ticks, const arrow::TimestampType& type, std::string& out) {
  const std::int64_t per_second = ticks_per_second(type.unit());
  const std::int64_t seconds = floor_divide(ticks, per_second);
  const std::int64_t of_day = floor_remainder(seconds, kSecondsPerDay);
  append_date(floor_divide(seconds, kSecondsPerDay), out);
  append_two_digits('T', of_day / 3600, out);
  append_two_digits(':', of_day / 60 % 60, out);
  append_two_digits(':', of_day % 60, out);
  if (const std::int64_t fraction = floor_remainder(ticks, per_second); fraction != 0) {
    out += '.';
    append_padded(fraction * (ticks_per_second(arrow::TimeUnit::NANO) / per_second), 9, out);
    while (out.ends_with("000")) out.resize(out.size() - 3);
  }
  if (!type.timezone().empty()) out += 'Z';
}

void append_hexadecimal(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += "0x";
  for (const unsigned char byte : bytes) out += {kDigits[byte >> 4U], kDigits[byte & 15U]};
}

void append_plain(std::string_view bytes, std::string& out) { out += bytes; }

void append_json_string(std::string_view bytes, std::string& out) {
  out += '"';
  for (const char byte : bytes) {
    if (static_cast<unsigned char>(byte) < ' ') {
      out += text("\\u{:04x}", static_cast<int>(byte));
      continue;
    }
    if (byte == '"' || byte == '\\') out += '\\';
    out += byte;
  }
  out += '"';
}

// For a value within a list or struct.
CellPrinter json_printer(const arrow::Array& column) {
  const arrow::Type::type id = column.type_id();
  const bool bare = arrow::is_numeric(id) || arrow::is_decimal(id) || arrow::is_nested(id) || id == arrow::Type::BOOL;
  return [&column, bare, print = cell_printer(column)](std::int64_t row, std::string& out) {
    if (column.IsNull(row)) {
      out += "null";
    } else if (bare) {
      print(row, out);
    } else {
      std::string content;
      print(row, content);
      append_json_string(content, out);
    }
  };
}

template <class Array>
CellPrinter list_printer(const arrow::Array& column) {
  const auto& lists = static_cast<const Array&>(column);
  return [&lists, print = json_printer(*lists.values())](std::int64_t row, std::string& out) {
    out += '[';
    for (std::int64_t item = 0; item < lists.value_length(row); ++item) {
      if (item > 0) out += ',';
      print(lists.value_offset(row) + item, out);
    }
    out += ']';
  };
}

CellPrinter struct_printer(const arrow::StructArray& column) {
  std::vector<CellPrinter> members;
  for (const auto& member : column.fields()) members.push_back(json_printer(*member));
  return [&column, members = std::move(members)](std::int64_t row, std::string& out) {
    out += '{';
    for (int member = 0; member < column.num_fields(); ++member) {
      if (member > 0) out += ',';
      append_json_string(column.type()->field(member)->name(), out);
      out += ':';
      members[member](row, out);
    }
    out += '}';
  };
}

template <class Array, class Append>
CellPrinter printer(const arrow::Array& column, Append append) {
  return [&typed = static_cast<const Array&>(column), append](std::int64_t row, std::string& out) {
    append(typed.GetView(row), out);
  };
}

template <class Array>
CellPrinter number_printer(const arrow::Array& column) {
  return printer<Array>(column, [](auto value, std::string& out) { append_number(value, out); });
}

}  // namespace

bool is_text(const arrow::DataType& type) {
  return arrow::is_string(type.id()) || type.id() == arrow::Type::STRING_VIEW;
}

CellPrinter cell_printer(const arrow::Array& column) {
  using enum arrow::Type::type;
  switch (column.type_id()) {
    case BOOL:
      return printer<arrow::BooleanArray>(column,
                                          [](bool value, std::string& out) { out += value ? "true" : "false"; });
    case INT8: return number_printer<arrow::Int8Array>(column);
    case INT16: return number_printer<arrow::Int16Array>(column);
    case INT32: return number_printer<arrow::Int32Array>(column);
    case INT64: return number_printer<arrow::Int64Array>(column);
    case UINT8: return number_printer<arrow::UInt8Array>(column);
    case UINT16: return number_printer<arrow::UInt16Array>(column);
    case UINT32: return number_printer<arrow::UInt32Array>(column);
    case UINT64: return number_printer<arrow::UInt64Array>(column);
    case FLOAT: return number_printer<arrow::FloatArray>(column);
    case DOUBLE: return number_printer<arrow::DoubleArray>(column);
    case HALF_FLOAT:
      return printer<arrow::HalfFloatArray>(column, [](std::uint16_t bits, std::string& out) {
        append_number(arrow::util::Float16::FromBits(bits).ToFloat(), out);
      });
    case DECIMAL128:
      return [&decimals = static_cast<const arrow::Decimal128Array&>(column)](std::int64_t row, std::string& out) {
        out += decimals.FormatValue(row);
      };
    case DATE32: return printer<arrow::Date32Array>(column, append_date);
    case DATE64:
      return printer<arrow::Date64Array>(column, [](std::int64_t milliseconds, std::string& out) {
        append_date(floor_divide(milliseconds, 1000 * kSecondsPerDay), out);
      });
    case TIMESTAMP:
      return printer<arrow::TimestampArray>(column, [&column](std::int64_t ticks, std::string& out) {
        append_timestamp(ticks, static_cast<const arrow::TimestampType&>(*column.type()), out);
      });
    case DURATION:
      return printer<arrow::DurationArray>(column, [&column](std::int64_t ticks, std::string& out) {
        constexpr std::array kUnits{"s", "ms", "us", "ns"};
        append_number(ticks, out);
        out += kUnits[static_cast<const arrow::DurationType&>(*column.type()).unit()];
      });
    case STRING: return printer<arrow::StringArray>(column, append_plain);
    case LARGE_STRING: return printer<arrow::LargeStringArray>(column, append_plain);
    case STRING_VIEW: return printer<arrow::StringViewArray>(column, append_plain);
    case BINARY: return printer<arrow::BinaryArray>(column, append_hexadecimal);
    case LARGE_BINARY: return printer<arrow::LargeBinaryArray>(column, append_hexadecimal);
    case BINARY_VIEW: return printer<arrow::BinaryViewArray>(column, append_hexadecimal);
    case FIXED_SIZE_BINARY: return printer<arrow::FixedSizeBinaryArray>(column, append_hexadecimal);
    case LIST:
    case MAP: return list_printer<arrow::ListArray>(column);
    case LARGE_LIST: return list_printer<arrow::LargeListArray>(column);
    case LIST_VIEW: return list_printer<arrow::ListViewArray>(column);
    case LARGE_LIST_VIEW: return list_printer<arrow::LargeListViewArray>(column);
    case FIXED_SIZE_LIST: return list_printer<arrow::FixedSizeListArray>(column);
    case STRUCT: return struct_printer(static_cast<const arrow::StructArray&>(column));
    case EXTENSION: return cell_printer(*static_cast<const arrow::ExtensionArray&>(column).storage());
    case DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(column);
      return [&coded, print = cell_printer(*coded.dictionary())](std::int64_t row, std::string& out) {
        print(coded.GetValueIndex(row), out);
      };
    }
    default:
      return [&column](std::int64_t row, std::string& out) { out += checked(column.GetScalar(row))->ToString(); };
  }
}

}  // namespace fanfold::table
