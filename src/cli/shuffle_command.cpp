#include <CLI/CLI.hpp>
#include <memory>

#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"
#include "cli/table_flags.h"
#include "fanfold/shuffle.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  fanfold shuffle events/ --by user --partitions 64 --sort --memory 256MiB -o by_user/
  fanfold shuffle sales.csv --by store --hive --sort-by units:desc -o by_store/
  fanfold shuffle events/ --by user --hash spark --partitions 16 --ranks 2 -o buckets/)";

struct ShuffleFlags {
  ShuffleOptions options;
  StatisticsFlags statistics;
  RankFlags ranks;
};

ExitStatus execute(const ShuffleFlags& flags) {
  const ShuffleOptions& options = flags.options;
  StatisticsOutput statistics(flags.statistics, options);
  const ShuffleReport report = shuffle_table(options);
  statistics.show(report.statistics);
  if (!options.quiet) {
    show(text("shuffle: {} into {}{}", counted(report.statistics.in.rows, "row"),
              options.hive ? counted(report.files, "file") : counted(report.statistics.partitions, "partition"),
              summary_ending(options, report.statistics, report.was_finished,
                             report.hashed_as.empty() ? "" : ", hashing " + printable(report.hashed_as))));
  }
  return ExitStatus::done;
}

void add_partition_flags(CLI::App& command, ShuffleOptions& options) {
  command.add_option("--partitions", options.partitions, "How many (default: one for about every million rows)")
      ->check(CLI::Range(1, ShuffleOptions::kMostPartitions).description(""))
      ->type_name("N");
  command.add_option("--hash", options.hash, "fanfold, or spark or iceberg to match their buckets")->type_name("NAME");
  command.add_flag("--hive", options.hive, "Write a folder for each value of the key, such as store=3/");
  command.add_flag("--sort", options.sort, "Sort each partition by the key (default: input order)");
  command
      .add_option_function<std::string>(
          "--sort-by", [&options](const std::string& list) { options.sort_by = parse_sort_list(list, "--sort-by"); },
          "Sort each partition by these, such as day,amount:desc")
      ->type_name("COLUMNS");
  command
      .add_option_function<std::string>(
          "--columns", [&options](const std::string& list) { options.columns = parse_column_list(list, "--columns"); },
          "Write only these (default: all)")
      ->type_name("COLUMNS");
}

}  // namespace

Command add_shuffle_command(CLI::App& program) {
  const auto flags = std::make_shared<ShuffleFlags>();
  CLI::App* command = program.add_subcommand("shuffle", "Write a table in partitions, with equal keys together");
  command->footer(kExamples);
  add_input_flags(*command, flags->options);
  add_partition_flags(*command, flags->options);
  add_job_flags(*command, flags->options, flags->statistics);
  add_rank_flags(*command, flags->ranks, ShuffleOptions::kMostRanks);
  add_csv_flags(*command, flags->options.csv);
  return {command, [flags] {
            return execute_on_ranks(flags->ranks, RankedOptions(flags->options), flags->options.inputs,
                                    [&] { return execute(*flags); });
          }};
}

}  // namespace fanfold::cli
