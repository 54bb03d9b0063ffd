#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "cli/commands.h"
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
  std::vector<std::string> named;
  std::vector<std::string> positional;
  std::string level;
  std::string config;
  std::string back_end;
  int costliest = kCostliestByDefault;
  bool quiet = false;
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

void print_report(std::string_view report) { std::fwrite(report.data(), 1, report.size(), stderr); }

}  // namespace

Command add_run_command(CLI::App& program) {
  const auto flags = std::make_shared<RunFlags>();
  RunOptions& options = flags->options;
  CLI::App* command = program.add_subcommand("run", "Run a DML script");
  command->footer(kExamples);

  CLI::Option* file = command->add_option("-f,--file,file", options.file, "The script")->type_name("FILE");
  command->add_option("-s,--script", options.text, "The script's text")->excludes(file);
  command->add_option("--nvargs", flags->named, "Values for $NAME")->type_name("NAME=VALUE");
  command->add_option("--args", flags->positional, "Values for $1, $2, ...")->type_name("VALUE");
  command->add_option("--seed", options.seed, "Makes rand repeatable where the script gives no seed");
  CLI::Option* explain = command->add_option("--explain", flags->level, "Show the program and what was fused")
                             ->expected(0, 1)
                             ->check(CLI::IsMember({"", "runtime", "hops", "recompile_runtime", "recompile_hops",
                                                    "codegen", "codegen_recompile"})
                                         .description(""))
                             ->type_name("[LEVEL]");
  CLI::Option* statistics =
      command->add_option("--stats", flags->costliest, "Show timings and the N costliest operators")
          ->expected(0, 1)
          ->default_val(kCostliestByDefault)
          ->check(CLI::NonNegativeNumber.description(""))
          ->type_name("[N]");
  command->add_flag("!--no-fuse", options.fuse, "Run one operator at a time, with no rewrites or compiled kernels");
  command->add_option("--config", flags->config, "Accepted for SystemDS's sake, and ignored")->type_name("FILE");
  command->add_option("--exec", flags->back_end, "Likewise")->type_name("MODE");
  add_shared_flags(*command, options.threads, options.overwrite, flags->quiet);

  return {command, [=] {
            if (flags->options.file.empty() && !flags->options.text)
              fail<InputError>("no script: give -f FILE or -s TEXT");
            if (!flags->quiet && !flags->config.empty()) print_report("fanfold: warning: -config is ignored\n");
            bind_arguments(*flags);
            flags->options.explain = explain->count() > 0;
            if (statistics->count() > 0) flags->options.statistics = flags->costliest;
            flags->options.print = print_line;
            flags->options.report = print_report;
            run(flags->options);
            return ExitStatus::done;
          }};
}

std::vector<std::string> with_systemds_flags_respelled(std::vector<std::string> words) {
  constexpr std::array kSingleDashed{"-nvargs", "-args", "-stats", "-explain", "-seed", "-config", "-exec"};
  const auto names_script = [](const std::string& word) { return word == "-f" || word == "-s"; };
  if (!words.empty() && words[0].starts_with('-') && std::ranges::any_of(words, names_script))
    words.insert(words.begin(), "run");
  if (words.empty() || words[0] != "run") return words;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!names_script(words[i - 1]) && std::ranges::count(kSingleDashed, words[i]) > 0) words[i].insert(0, "-");
  }
  return words;
}

}  // namespace fanfold::cli
