#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "fanfold/csv_options.h"
#include "fanfold/trace_options.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}

namespace fanfold::cli {

enum class ExitStatus : int { done = 0, failed = 1, bad_input = 2, some_groups_failed = 3 };

ExitStatus status_of(const std::exception_ptr& error);
// Shows the error too.
ExitStatus report(const std::exception_ptr& error);

// A subcommand whose flags have been declared. `execute` is called after parsing, if it was the one chosen; the
// exceptions of fanfold/error.h that escape it become a message and an exit status.
struct Command {
  CLI::App* flags;
  std::function<ExitStatus()> execute;
};

Command add_apply_command(CLI::App& program);
Command add_shuffle_command(CLI::App& program);
Command add_run_command(CLI::App& program);
Command add_ensemble_command(CLI::App& program);
Command add_join_command(CLI::App& program);
Command add_functions_command(CLI::App& program);
Command add_trace_command(CLI::App& program);

void add_threads_flag(CLI::App& command, int& threads);
// Declares --threads, --overwrite and --quiet.
void add_shared_flags(CLI::App& command, int& threads, bool& overwrite, bool& quiet);
void add_trace_flags(CLI::App& command, TraceOptions& trace);
void add_csv_flags(CLI::App& command, CsvOptions& csv);

// Rewrites a SystemDS command line (`-f x.dml -nvargs k=1`, with or without `run`) in the spelling of the other flags.
std::vector<std::string> with_systemds_flags_respelled(std::vector<std::string> words);

}  // namespace fanfold::cli
