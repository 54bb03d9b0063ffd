#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <memory>

#include "base/counted.h"
#include "base/error.h"
#include "cli/commands.h"
#include "fanfold/apply.h"

namespace fanfold::cli {
namespace {

// The options, and the flags whose text must be parsed before it can join them.
struct ApplyFlags {
  ApplyOptions options;
  std::vector<std::string> arguments;
  std::string by;
  std::optional<std::string> order_by;
  std::optional<std::string> per_row;
  std::optional<std::string> seed;
};

std::uint64_t parse_seed(std::string_view word) {
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), seed);
  if (error != std::errc() || end != word.end()) {
    fail<InputError>("--seed takes a whole number from 0 to 2^64 - 1, but was given `{}`", word);
  }
  return seed;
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
  options.by = parse_column_list(flags.by, "--by");
  if (flags.order_by) options.order_by = parse_column_list(*flags.order_by, "--order-by");
  if (flags.per_row) options.per_row = parse_column_list(*flags.per_row, "--per-row");
  if (flags.seed) options.seed = parse_seed(*flags.seed);
  return options;
}

void show(std::string lines) {
  if (!lines.empty() && !lines.ends_with('\n')) lines += '\n';
  std::fwrite(lines.data(), 1, lines.size(), stderr);
}

ExitStatus execute(const ApplyFlags& flags) {
  const ApplyOptions options = options_from(flags);
  const ApplyReport report = apply(options);
  show(report.plan);
  show(report.statistics);
  if (!options.quiet) {
    const bool to_file = !options.output.empty() && options.output != "-";
    show(text("{}: {} from {} in {:.2f} s{}{}", options.function, counted(report.groups, "group"),
              counted(report.rows, "row"), report.seconds,
              report.failed_groups > 0 ? text(", {} failed", with_separators(report.failed_groups)) : "",
              to_file ? text(", written to {}", options.output) : ""));
  }
  return report.failed_groups > 0 ? ExitStatus::some_groups_failed : ExitStatus::done;
}

void add_call_flags(CLI::App& command, ApplyFlags& flags) {
  ApplyOptions& options = flags.options;
  command.add_option("FUNCTION", options.function, "file.dml:name, file.dml, or a bundled function such as ols")
      ->required();
  command.add_option("INPUT", options.inputs, "Parquet, CSV, TSV or Arrow files, folders, globs, or -")->required();
  command.add_option("--by", flags.by, "The key: each of its values is a group")->type_name("COLUMNS")->required();
  command.add_option("--arg", flags.arguments, "Binds a matrix parameter to columns, or a scalar to a literal")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--order-by", flags.order_by, "The order of a group's rows (default: input order)")
      ->type_name("COLUMNS");
  command.add_flag("--drop-nulls", options.drop_nulls,
                   "Keep rows with nulls from the function, instead of passing NaN");
  command.add_flag("--strict", options.strict, "End the job at the first group that fails");
  command.add_option("--group-timeout", options.group_timeout, "Fail a group that runs for longer")
      ->type_name("SECONDS");
  command.add_option("--seed", flags.seed, "Make random numbers repeatable")->type_name("N");
  command.add_flag_callback(
      "--no-fuse", [&options] { options.fuse = false; }, "Run operators one at a time, without compiling kernels");
  command.add_flag("--explain", options.explain, "Show what was fused");
  command.add_flag("--stats", options.stats, "Show where the time went");
}

void add_output_flags(CLI::App& command, ApplyFlags& flags) {
  ApplyOptions& options = flags.options;
  command.option_defaults()->group("OUTPUT");
  command.add_option("-o,--output", options.output, "A file, or a folder/ of parts (default: standard output)")
      ->type_name("PATH");
  command.add_option("--format", options.format, "parquet, arrow, csv or tsv, where the output's name does not say")
      ->type_name("FORMAT");
  command.add_flag("--wide", options.wide, "Spread matrices into columns (always so in CSV and on a terminal)");
  command.add_option("--per-row", flags.per_row, "Write every input row, with these return values added")
      ->type_name("NAMES");
}

}  // namespace

Command add_apply_command(CLI::App& program) {
  const auto flags = std::make_shared<ApplyFlags>();
  CLI::App* command = program.add_subcommand("apply", "Run a function on each group of a table's rows");
  add_call_flags(*command, *flags);
  add_shared_flags(*command, flags->options.threads, flags->options.overwrite, flags->options.quiet);
  add_output_flags(*command, *flags);
  add_csv_flags(*command, flags->options.csv);
  return {command, [flags] { return execute(*flags); }};
}

}  // namespace fanfold::cli
