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

}  // namespace

void add_csv_flags(CLI::App& command, CsvOptions& csv) {
  command.option_defaults()->group("CSV INPUT");
  command
      .add_option_function<std::string>(
          "--delimiter", [&csv](const std::string& word) { csv.delimiter = parse_delimiter(word); },
          "One character, or tab (default: detected)")
      ->type_name("CHAR");
  command.add_flag("--decimal-comma", csv.decimal_comma, "Read 1,5 as one and a half");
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
