#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <memory>

#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"
#include "cli/table_flags.h"
#include "fanfold/apply.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(`fanfold functions` lists the bundled functions and their parameters.

Examples:
  fanfold apply ols sales.csv --by store --arg X=price,promo --arg y=units -o models.parquet
  fanfold apply olsPredict new.csv --by store --with models.parquet --per-row prediction
  fanfold apply model.dml:fit sales.csv --by store --arg X=price --arg y=units --arg reg=0.1)";

// The options, and the flags whose text must be parsed before it can join them.
struct ApplyFlags {
  ApplyOptions options;
  std::vector<std::string> arguments;
  std::vector<std::string> with;
  std::vector<std::string> fills;
  StatisticsFlags statistics;
  RankFlags ranks;
  std::optional<std::string> time;
  std::optional<std::string> long_returns;
  std::optional<std::string> order_by;
  std::optional<std::string> per_row;
  std::optional<std::string> seed;
};

std::string parse_one_column(std::string_view list, std::string_view asker) {
  const std::vector<std::string> names = parse_column_list(list, asker);
  if (names.size() > 1) fail<InputError>("{} takes one column, but was given `{}`", asker, list);
  return names.front();
}

// Paths such as `day=3/models.parquet` hold an equals sign too.
ApplyOptions::Table parse_table(const std::string& word) {
  const auto end = std::ranges::find_if_not(word, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  const bool is_named = end != word.begin() && end != word.end() && *end == '=' && access(word.c_str(), F_OK) != 0;
  ApplyOptions::Table table{.path = word};
  if (is_named) table = {{word.begin(), end}, {end + 1, word.end()}};
  if (table.path.empty()) fail<InputError>("--with takes FILE or NAME=FILE, but was given `{}`", word);
  return table;
}

ApplyOptions::Fill parse_fill(const std::string& word) {
  const std::size_t equals = word.find('=', word.starts_with('`') ? word.find("`=") : 0);
  if (equals == std::string::npos || equals == 0) {
    fail<InputError>("--fill takes COLUMN=VALUE or COLUMN=previous, but was given `{}`", word);
  }
  return {parse_one_column(word.substr(0, equals), "--fill"), word.substr(equals + 1)};
}

ApplyOptions options_from(const ApplyFlags& flags) {
  ApplyOptions options = flags.options;
  for (const std::string& argument : flags.arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || equals == 0) {
      fail<InputError>("--arg takes PARAMETER=COLUMNS or PARAMETER=VALUE, but was given `{}`", argument);
    }
    options.arguments.push_back({argument.substr(0, equals), argument.substr(equals + 1)});
  }
  for (const std::string& input : options.inputs) {
    const bool looks_like_binding =
        input.find('=') != std::string::npos && input.find_first_of("/*?[") == std::string::npos;
    if (looks_like_binding && access(input.c_str(), F_OK) != 0) {
      fail<InputError>("`{0}` is not a file or folder; to bind a parameter, write `--arg {0}`", input);
    }
  }
  options.stats = flags.statistics.as_text;
  for (const std::string& word : flags.with) options.with.push_back(parse_table(word));
  for (const std::string& word : flags.fills) options.fills.push_back(parse_fill(word));
  if (std::ranges::count(options.inputs, "-") + std::ranges::count(options.with, "-", &ApplyOptions::Table::path) > 1 &&
      std::ranges::count(options.with, "-", &ApplyOptions::Table::path) > 0) {
    fail<InputError>("--with: standard input can hold only one table");
  }
  if (flags.time) options.time = parse_one_column(*flags.time, "--time");
  if (flags.long_returns) options.long_returns = parse_column_list(*flags.long_returns, "--long");
  if (flags.order_by) options.order_by = parse_column_list(*flags.order_by, "--order-by");
  if (flags.per_row) options.per_row = parse_column_list(*flags.per_row, "--per-row");
  if (flags.seed) options.seed = parse_seed(*flags.seed);
  return options;
}

std::vector<std::string> paths_read(const ApplyFlags& flags) {
  std::vector<std::string> paths = flags.options.inputs;
  paths.push_back(flags.options.function.substr(0, flags.options.function.rfind(':')));
  for (const std::string& word : flags.with) paths.push_back(parse_table(word).path);
  return paths;
}

ExitStatus execute(const ApplyFlags& flags) {
  const ApplyOptions options = options_from(flags);
  StatisticsOutput statistics(flags.statistics, options);
  const ApplyReport report = apply(options);
  show(report.plan);
  statistics.show(report.statistics);
  if (options.stats) show(text("the largest group has {}\n{}", counted(report.largest_group, "row"), report.profile));
  if (!options.quiet) {
    std::string failures = report.failed_groups > 0 ? text(", {} failed", with_separators(report.failed_groups)) : "";
    if (report.failed_rows > 0) failures += text(", {} failed", counted(report.failed_rows, "row"));
    show(text("{}: {} from {}{}", printable(options.function), counted(report.groups, "group"),
              counted(report.statistics.in.rows, "row"),
              summary_ending(options, report.statistics, report.was_finished, failures)));
  }
  return report.failed_groups + report.failed_rows > 0 ? ExitStatus::some_groups_failed : ExitStatus::done;
}

void add_call_flags(CLI::App& command, ApplyFlags& flags) {
  ApplyOptions& options = flags.options;
  command.add_option("FUNCTION", options.function, "file.dml:name, file.dml, or a bundled function such as ols")
      ->required();
  add_input_flags(command, options);
  command.add_option("--arg", flags.arguments, "Binds a matrix parameter to columns, or a scalar to a literal")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--with", flags.with, "Models to bind by column name, or a table for --arg X=NAME:COLUMNS")
      ->type_name("[NAME=]FILE")
      ->allow_extra_args(false);
  command.add_option("--library", options.library, "A tree of script builtins, such as SystemDS's scripts folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_option("--order-by", flags.order_by, "The order of a group's rows (default: input order)")
      ->type_name("COLUMNS");
  command.add_option("--time", flags.time, "Order each group by this column, and check its spacing")
      ->type_name("COLUMN");
  command.add_option("--every", options.every, "That spacing: 15m, 2h, 1d, 1w, 1mo, 1y, or a number for integers")
      ->type_name("STEP");
  command.add_option("--fill", flags.fills, "What a column holds where a time is missing: a value, or previous")
      ->type_name("COLUMN=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--drop-nulls", options.drop_nulls,
                   "Keep rows with nulls from the function, instead of passing NaN");
  command.add_flag("--strict", options.strict, "End the job at the first group that fails");
  command.add_option("--group-timeout", options.group_timeout, "Fail a group that runs for longer")
      ->type_name("SECONDS");
  command.add_option("--seed", flags.seed, "Make random numbers repeatable")->type_name("N");
  command.add_flag_callback(
      "--no-fuse", [&options] { options.fuse = false; }, "Run operators one at a time, without compiling kernels");
  command.add_flag("--explain", options.explain, "Show what was fused");
}

void add_shape_flags(CLI::App& command, ApplyFlags& flags) {
  ApplyOptions& options = flags.options;
  command.add_flag("--wide", options.wide, "Spread matrices into columns (always so in CSV and on a terminal)");
  command
      .add_option("--long", flags.long_returns, "Write a row for each term, future step or row of these return values")
      ->type_name("NAMES");
  command.add_option("--per-row", flags.per_row, "Write every input row, with these return values added")
      ->type_name("NAMES");
}

}  // namespace

Command add_apply_command(CLI::App& program) {
  const auto flags = std::make_shared<ApplyFlags>();
  CLI::App* command = program.add_subcommand("apply", "Run a function on each group of a table's rows");
  command->footer(kExamples);
  add_call_flags(*command, *flags);
  add_job_flags(*command, flags->options, flags->statistics);
  add_rank_flags(*command, flags->ranks, ApplyOptions::kMostRanks);
  add_shape_flags(*command, *flags);
  add_csv_flags(*command, flags->options.csv);
  return {command, [flags] {
            return execute_on_ranks(flags->ranks, RankedOptions(flags->options), paths_read(*flags),
                                    [&] { return execute(*flags); });
          }};
}

}  // namespace fanfold::cli
