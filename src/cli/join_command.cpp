#include <unistd.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/runner_flags.h"
#include "cli/runner_signals.h"
#include "jobs/join.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(SIGTERM or Ctrl-C makes the runner finish the tasks that it has started, and leave.

Example:
  fanfold run -f search.dml --job-file search.job --root-works off &
  fanfold join search.job --wait 60)";

ExitStatus execute(jobs::JoinSetup setup) {
  setup.leaving = &leave_on_signals();
  setup.when_stuck = [](const std::exception_ptr& error) {
    _exit(static_cast<int>(error ? report(error) : ExitStatus::done));
  };
  jobs::join(setup);
  return ExitStatus::done;
}

}  // namespace

Command add_join_command(CLI::App& program) {
  const auto setup = std::make_shared<jobs::JoinSetup>();
  CLI::App* command = program.add_subcommand("join", "Add a runner to a job that was started with --job-file");
  command->footer(kExamples);
  command->add_option("JOBFILE", setup->job_file, "The file that the job wrote")->required()->type_name("");
  command->add_option("--wait", setup->wait, "How long to wait for the job to start (default: 5)")
      ->type_name("SECONDS");
  add_threads_flag(*command, setup->threads);
  add_trace_flags(*command, setup->trace);
  setup->change_pollers = add_poller_flags(*command);
  return {command, [=] { return execute(*setup); }};
}

}  // namespace fanfold::cli
