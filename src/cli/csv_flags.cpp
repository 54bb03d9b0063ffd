#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/commands.h"
#include "fanfold/table_job.h"

namespace fanfold::cli {
namespace {

char parse_delimiter(const std::string& word) {
  if (word == "tab" || word == "\\t") return '\t';
  if (word.size() != 1 || word.find_first_of("\"\r\n") != std::string::npos) {
    fail<InputError>("--delimiter takes one ASCII character other than a quote, or `tab`, but was given `{}`", word);
  }
  return word.front();
}

DateOrder parse_date_order(const std::string& word) {
  if (word == "dmy" || word == "DMY") return DateOrder::day_first;
  if (word == "mdy" || word == "MDY") return DateOrder::month_first;
  if (word == "ymd" || word == "YMD") return DateOrder::year_first;
  fail<InputError>("--date-order takes dmy, mdy or ymd, but was given `{}`", word);
}

}  // namespace

void add_csv_flags(CLI::App& command, CsvOptions& csv) {
  command.option_defaults()->group("CSV INPUT");
  command
      .add_option_function<std::string>(
          "--delimiter", [&csv](const std::string& word) { csv.delimiter = parse_delimiter(word); },
          "One character, or tab (default: detected)")
      ->type_name("CHAR");
  CLI::Option* comma = command.add_flag_callback(
      "--decimal-comma", [&csv] { csv.decimal_mark = ','; }, "Read 1,234 as a fraction and 1.234 as thousands");
  command
      .add_flag_callback(
          "--decimal-point", [&csv] { csv.decimal_mark = '.'; }, "Read 1.234 as a fraction and 1,234 as thousands")
      ->excludes(comma);
  command
      .add_option_function<std::string>(
          "--date-order", [&csv](const std::string& word) { csv.date_order = parse_date_order(word); },
          "dmy, mdy or ymd, for dates such as 01/02/03 (default: detected)")
      ->type_name("ORDER");
  command.add_option("--encoding", csv.encoding, "Such as shift_jis or windows-1251 (default: detected)")
      ->type_name("NAME");
  command.add_option("--skip-lines", csv.skip_lines, "Lines above the header")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  command
      .add_option_function<std::string>(
          "--text", [&csv](const std::string& list) { csv.text_columns = parse_column_list(list, "--text"); },
          "Read these as text, even if they look like numbers")
      ->type_name("COLUMNS");
  command
      .add_option_function<std::vector<std::string>>(
          "--null", [&csv](const std::vector<std::string>& nulls) { csv.nulls = nulls; },
          "A cell that means null, instead of NA and its kin; may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);
}

}  // namespace fanfold::cli
