#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <memory>

#include "cli/runner_flags.h"
#include "jobs/join.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(SIGTERM or Ctrl-C makes the runner finish the tasks that it has started, and leave.

Example:
  fanfold run -f search.dml --job-file search.job &
  fanfold join search.job)";

std::atomic<bool> leaving = false;

// A second signal of the same kind ends the process, which the job survives too.
void leave_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { leaving = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
}

ExitStatus execute(jobs::JoinSetup setup) {
  leave_on_signals();
  setup.leaving = &leaving;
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
  command->add_option("--wait", setup->wait, "How long to wait for the job to start (5)")->type_name("SECONDS");
  add_threads_flag(*command, setup->threads);
  add_trace_flags(*command, setup->trace);
  setup->change_pollers = add_poller_flags(*command);
  return {command, [=] { return execute(*setup); }};
}

}  // namespace fanfold::cli
