#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <map>
#include <memory>

#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"
#include "cli/pool_command.h"
#include "pool/simulate/report.h"

namespace fanfold::cli {
namespace {

struct SimulateFlags {
  std::vector<std::string> files;
  bool json = false;
  bool quiet = false;
};

void check_written(bool succeeded) {
  if (!succeeded) fail<JobError>("cannot write to standard output: {}", std::generic_category().message(errno));
}

void print(const std::string& lines) { check_written(std::fputs(lines.c_str(), stdout) != EOF); }

void warn(const std::string& message) { std::fprintf(stderr, "fanfold: warning: %s\n", printable(message).c_str()); }

// A thousand jobs that each name an image make one warning.
void warn_of_ignored(const std::vector<pool::volcano::IgnoredField>& ignored) {
  const auto sort_of = [](const pool::volcano::IgnoredField& field) {
    return text("{} {} {}", field.document.substr(0, field.document.find(' ')), field.path, field.help);
  };
  std::map<std::string, std::int64_t> counts;
  for (const auto& field : ignored) ++counts[sort_of(field)];
  for (const auto& field : ignored) {
    const std::int64_t count = std::exchange(counts[sort_of(field)], 0);
    if (count > 0)
      warn(field.message() + (count > 1 ? text(" (and in {})", counted(count - 1, "other document")) : ""));
  }
}

ExitStatus simulate(const SimulateFlags& flags) {
  pool::volcano::Documents documents = pool::volcano::read_documents(flags.files, pool::volcano::Purpose::simulate);
  if (!flags.quiet) warn_of_ignored(documents.ignored);
  const sched::Config config = documents.config.value_or(sched::Config::standard());
  const pool::simulate::Outcome outcome = pool::simulate::run(
      std::move(documents), config, [&](const sched::Snapshot& snapshot) { return sched::decide(snapshot, config); },
      [&](const pool::simulate::Event& event) {
        if (flags.json) print(pool::simulate::json_line(event));
      });
  if (!flags.json) print(pool::simulate::report(outcome));
  check_written(std::fflush(stdout) == 0);
  if (flags.json && !flags.quiet) {
    for (const std::string& sentence : pool::simulate::stranded_jobs(outcome)) warn(sentence);
  }
  return ExitStatus::done;
}

}  // namespace

Command add_pool_simulate_command(CLI::App& pool) {
  const auto flags = std::make_shared<SimulateFlags>();
  CLI::App* command = pool.add_subcommand("simulate", "Run the scheduler in virtual time on nodes and jobs in YAML");
  command
      ->add_option("files", flags->files,
                   "Nodes, Jobs, Queues, PriorityClasses and a scheduler conf; - for standard input")
      ->required()
      ->option_text("FILE.yaml...");
  command->add_flag("--json", flags->json, "Print a line of JSON for each task event, instead of the report");
  command->add_flag("-q,--quiet", flags->quiet, "Show no warnings");
  command->footer(
      "A Job's annotations fanfold/arrival and fanfold/duration are in seconds.\n\n"
      "Examples:\n"
      "  fanfold pool simulate cluster.yaml policy.yaml workload.yaml\n"
      "  fanfold pool simulate cluster.yaml policy.yaml workload.yaml --json > events.json");
  return {command, [flags] { return simulate(*flags); }};
}

}  // namespace fanfold::cli
