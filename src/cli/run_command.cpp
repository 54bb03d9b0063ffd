#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "base/memory.h"
#include "base/printable.h"
#include "cli/rank_flags.h"
#include "cli/runner_flags.h"
#include "cli/task_of_pool.h"
#include "fanfold/run.h"

namespace fanfold::cli {
namespace {

constexpr int kCostliestByDefault = 10;

constexpr const char* kExamples =
    R"(SystemDS's spellings work too (-nvargs, -args, -stats, -explain, -seed), and `run` may be left out.

Examples:
  fanfold run -s 'print(sum(seq(1, 100)))'
  fanfold -f kmeans.dml -nvargs X=points.csv k=8 -stats)";

struct RunFlags {
  RunOptions options;
  RankFlags ranks;
  std::vector<std::string> named;
  std::vector<std::string> positional;
  std::string level;
  std::string config;
  std::string back_end;
  int costliest = kCostliestByDefault;
  bool quiet = false;
  bool check = false;
};

void bind_arguments(RunFlags& flags) {
  auto& arguments = flags.options.arguments;
  for (std::size_t i = 0; i < flags.positional.size(); ++i) arguments[std::to_string(i + 1)] = flags.positional[i];
  for (const std::string& item : flags.named) {
    const std::size_t equals = item.find('=');
    if (equals == 0 || equals == std::string::npos) fail<InputError>("-nvargs takes NAME=VALUE, not `{}`", item);
    const std::string name = item.substr(0, equals);
    if (!arguments.emplace(name, item.substr(equals + 1)).second) fail<InputError>("-nvargs gives `{}` twice", name);
  }
}

// Flushed line by line, so that a long script's progress shows in a log, and in order with its errors.
void print_line(std::string_view line) {
  std::fwrite(line.data(), 1, line.size(), stdout);
  if (std::fputc('\n', stdout) == EOF || std::fflush(stdout) != 0) {
    fail<JobError>("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void print_report(std::string_view report) { std::fputs(printable_lines(report).c_str(), stderr); }

ExitStatus list_unsupported(const RunOptions& options) {
  const std::vector<std::string> lines = check(options);
  for (const std::string& line : lines) print_line(printable(line));
  if (lines.empty()) return ExitStatus::done;
  fail<JobError>("{} unsupported {} within reach", lines.size(), lines.size() == 1 ? "thing is" : "things are");
}

// A flag that is repeated for each value, because CLI11's own lists would take "[a,b]" for two.
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                      const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&values](const std::string& value) { values.push_back(value); }, help)
      ->trigger_on_parse();
}

ExitStatus execute(RunFlags& flags) {
  RunOptions& options = flags.options;
  if (options.file.empty() && !options.text) fail<InputError>("no script: give -f FILE or -s TEXT");
  if (!flags.quiet && !flags.config.empty() && speaks_for_job()) print_report("fanfold: warning: -config is ignored\n");
  bind_arguments(flags);
  if (flags.check) return list_unsupported(options);
  options.print = print_line;
  options.report = print_report;
  run(options);
  return ExitStatus::done;
}

// Without a job file there are no leases, and pollers have nothing to decide.
void refuse_runner_flags(const CLI::App& command) {
  for (const CLI::Option* flag : command.get_options()) {
    if (flag->get_group() == "RUNNERS" && flag->count() > 0) fail<InputError>("{} needs --job-file", flag->get_name());
  }
}

bool is_flag(const std::string& word) {
  return word.starts_with("--") || (word.starts_with('-') && std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

}  // namespace

Command add_run_command(CLI::App& program) {
  const auto flags = std::make_shared<RunFlags>();
  RunOptions& options = flags->options;
  CLI::App* command = program.add_subcommand("run", "Run a DML script");
  command->footer(kExamples);

  CLI::Option* file = command->add_option("-f,--file,file", options.file, "The script")->option_text("FILE");
  command->add_option("-s,--script", options.text, "The script's text")->excludes(file)->option_text("TEXT");
  add_list(*command, "--nvargs", flags->named, "Values for $NAME")->type_name("NAME=VALUE ...");
  add_list(*command, "--args", flags->positional, "Values for $1, $2, ...")->type_name("VALUE ...");
  add_list(*command, "--library", options.library, "A tree of script builtins, such as SystemDS's scripts folder")
      ->type_name("DIR");
  command->add_flag("--check", flags->check, "Compile without running, and list what is unsupported within reach");
  command->add_option("--seed", options.seed, "Makes rand repeatable where the script gives no seed");
  CLI::Option* explain = command->add_option("--explain", flags->level, "Show the program and what was fused")
                             ->expected(0, 1)
                             ->check(CLI::IsMember({"", "runtime", "hops", "recompile_runtime", "recompile_hops",
                                                    "codegen", "codegen_recompile"})
                                         .description(""))
                             ->type_name("[LEVEL]");
  CLI::Option* statistics =
      command->add_option("--stats", flags->costliest, "Show timings and the N (10) costliest operators")
          ->expected(0, 1)
          ->default_val(kCostliestByDefault)
          ->check(CLI::NonNegativeNumber.description(""))
          ->option_text("[N]");
  command->add_flag_callback(
      "--no-fuse", [&options] { options.fuse = false; },
      "Run one operator at a time, with no rewrites or compiled kernels");
  command->add_option("--config", flags->config, "Accepted for SystemDS's sake, and ignored")->type_name("FILE");
  command->add_option("--exec", flags->back_end, "Likewise")->type_name("MODE");
  add_shared_flags(*command, options.threads, options.overwrite, flags->quiet);
  command
      ->add_option_function<std::string>(
          "--memory", [&options](const std::string& size) { options.memory = parse_size(size, "--memory"); },
          "Make no matrix larger than this; on several ranks, gather none")
      ->type_name("SIZE");
  add_trace_flags(*command, options.trace);
  add_rank_flags(*command, flags->ranks, RunOptions::kMostRanks);
  add_runner_flags(*command, options.runners);
  command->add_flag("--resume", options.resume, "With --job-file: keep finished parfor tasks, and reuse a killed run's")
      ->group("RUNNERS");

  return {command, [=] {
            flags->options.explain = explain->count() > 0;
            if (statistics->count() > 0) flags->options.statistics = flags->costliest;
            if (flags->check) return execute(*flags);
            RunnerOptions& runners = flags->options.runners;
            const std::optional<PoolTask> task = PoolTask::detect();
            if (task && task->is_elastic() && !flags->ranks.independent && runners.job_file.empty())
              runners.job_file = job_file_of_task(*task);
            const bool is_elastic = !runners.job_file.empty();
            const auto checked = [&] {
              if (!is_elastic) refuse_runner_flags(*command);
              return execute(*flags);
            };
            // The root of an elastic job alone reads the script.
            return execute_on_ranks(flags->ranks, RankedOptions(flags->options, is_elastic ? &runners : nullptr),
                                    {is_elastic ? "" : flags->options.file}, checked);
          }};
}

std::vector<std::string> with_systemds_flags_respelled(std::vector<std::string> words) {
  const auto names_script = [](const std::string& word) { return word == "-f" || word == "-s"; };
  if (!words.empty() && words[0].starts_with('-') && std::ranges::any_of(words, names_script))
    words.insert(words.begin(), "run");
  if (words.empty() || (words[0] != "run" && words[0] != "ensemble")) return words;

  std::vector<std::string> respelled;
  std::string list;  // the flag whose values these are
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    if (is_flag(word) && !names_script(words[i - 1])) {
      if (word.size() > 2 && word[1] != '-' && (words[0] == "run" || word == "-nvargs")) word.insert(0, "-");
      list = word == "--nvargs" || word == "--args" ? word : "";
      if (!list.empty()) continue;
    } else if (!list.empty()) {
      respelled.push_back(list);
    }
    respelled.push_back(std::move(word));
  }
  return respelled;
}

}  // namespace fanfold::cli
