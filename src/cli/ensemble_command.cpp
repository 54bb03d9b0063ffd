#include <CLI/CLI.hpp>
#include <memory>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/runner_flags.h"
#include "cli/table_flags.h"
#include "fanfold/ensemble_job.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(The model defines three functions, and `summary` too if a state has over 64 values:
  init       = function(Integer member) return (Matrix[Double] state)
  step       = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state)
  log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w)
  summary    = function(Matrix[Double] state) return (Matrix[Double] values)

Examples:
  fanfold ensemble model.dml --members 1000 --observations obs.csv --seed 1 -o estimate.csv
  fanfold ensemble model.dml --members 1000 --observations obs.csv --arg noise=0.5 --ranks 2
  fanfold ensemble --external --job-file job --members 64 --observations obs.csv -o track.csv)";

struct EnsembleFlags {
  EnsembleOptions options;
  RankFlags ranks;
  std::vector<std::string> arguments;
  bool stats = false;
};

ExitStatus execute(EnsembleFlags& flags) {
  EnsembleOptions& options = flags.options;
  for (const std::string& item : flags.arguments) {
    const std::size_t equals = item.find('=');
    if (equals == 0 || equals == std::string::npos) fail<InputError>("--arg takes NAME=VALUE, not `{}`", item);
    const std::string name = item.substr(0, equals);
    if (!options.arguments.emplace(name, item.substr(equals + 1)).second)
      fail<InputError>("--arg: `{}` is given twice", name);
  }
  const EnsembleReport report = ensemble(options);
  if (flags.stats) show(report.statistics());
  if (options.quiet) return ExitStatus::done;

  const std::string remark =
      text(", log-likelihood {:.3f}, least ess {:.1f}{}", report.log_likelihood, report.least_ess,
           report.cycles_kept > 0 ? text(", {} kept", counted(report.cycles_kept, "cycle")) : "");
  show(text("{}: {} through {}{}", options.external ? "ensemble" : printable(options.model),
            counted(report.members, "member"), counted(report.cycles, "cycle"),
            summary_ending({.output = options.output}, {.phase_seconds = {{"filter", report.seconds}}},
                           report.was_finished, remark)));
  return ExitStatus::done;
}

void add_filter_flags(CLI::App& command, EnsembleFlags& flags) {
  EnsembleOptions& options = flags.options;
  command.add_option("MODEL", options.model, "A DML file");
  command.add_option("--members", options.members, "How many particles")->type_name("N")->required();
  command.add_option("--observations", options.observations, "A table with a row for each cycle, or -")
      ->type_name("FILE")
      ->required();
  command
      .add_option_function<std::string>(
          "--columns", [&options](const std::string& list) { options.columns = parse_column_list(list, "--columns"); },
          "The observations' columns to use (default: all)")
      ->type_name("COLUMNS");
  command
      .add_option_function<std::string>(
          "--seed", [&options](const std::string& word) { options.seed = parse_seed(word); },
          "All random numbers follow from it (default: 0)")
      ->type_name("S");
  command
      .add_option("--arg,--nvargs", flags.arguments, "A value for $NAME, or for a further parameter of the functions")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--library", options.library, "A tree of script builtins, such as SystemDS's scripts folder")
      ->type_name("DIR")
      ->allow_extra_args(false);
  command.add_flag("--external", options.external, "The model is a program of your own, which joins by --job-file");
}

void add_running_flags(CLI::App& command, EnsembleFlags& flags) {
  EnsembleOptions& options = flags.options;
  command.option_defaults()->group("RUNNING");
  add_shared_flags(command, options.threads, options.overwrite, options.quiet);
  command
      .add_option_function<std::string>(
          "--memory", [&options](const std::string& size) { options.memory = parse_size(size, "--memory"); },
          "For the cache of states, such as 256MiB (default: 3/8 of what there is)")
      ->type_name("SIZE");
  command.add_option("--state-dir", options.state_dir, "For states and the checkpoint (default: beside the output)")
      ->type_name("FOLDER");
  command.add_flag("--resume", options.resume, "Go on from the last cycle that an interrupted run finished");
  command.add_flag("--sync", options.sync, "Put every cycle on the disk itself, to resume after a power cut too");
  command.add_option("--batch", options.batch, "Members in a task (default: by their number and size)")
      ->type_name("N")
      ->check(CLI::Range(std::int64_t{1}, EnsembleOptions::kMostMembers).description(""));
  command.add_flag_callback(
      "--no-peers", [&options] { options.asks_peers = false; }, "Fetch states from the folder, not from other runners");
  command.add_flag("--stats", flags.stats, "Show where states came from, and where the time went");
  add_trace_flags(command, options.trace);
}

void add_table_flags(CLI::App& command, EnsembleOptions& options) {
  add_output_flags(command, options.output, options.format, options.compression, options.spreadsheet_safe);
  add_csv_flags(command, options.csv);
  for (const char* for_other_types : {"--date-order", "--text"})
    command.remove_option(command.get_option(for_other_types));
  CLI::Option* header = command.add_flag_callback(
      "--header", [&options] { options.has_header = true; }, "The first line is a header (default: if it holds text)");
  command.add_flag_callback(
             "--no-header", [&options] { options.has_header = false; }, "It is the first cycle")
      ->excludes(header);
}

}  // namespace

Command add_ensemble_command(CLI::App& program) {
  const auto flags = std::make_shared<EnsembleFlags>();
  CLI::App* command = program.add_subcommand("ensemble", "Run a particle filter, on runners that may come and go");
  command->footer(kExamples);
  add_filter_flags(*command, *flags);
  add_running_flags(*command, *flags);
  add_table_flags(*command, flags->options);
  add_rank_flags(*command, flags->ranks, EnsembleOptions::kMostRanks);
  add_runner_flags(*command, flags->options.runners);
  // Only the root opens the model and the observations.
  return {command, [flags] {
            return execute_on_ranks(flags->ranks, RankedOptions(flags->options, &flags->options.runners), {},
                                    [&] { return execute(*flags); });
          }};
}

}  // namespace fanfold::cli
