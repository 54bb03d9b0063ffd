#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "base/parallel.h"
#include "base/script_error.h"
#include "base/suggest.h"
#include "cli/commands.h"
#include "cli/rank_flags.h"

namespace fanfold::cli {
namespace {

constexpr int kMostThreads = 4096;

// CLI11 would only call the word unexpected, or complain of what is missing because of it.
void reject_unknown_words(const CLI::App& program) {
  const CLI::App& chosen = program.get_subcommands().empty() ? program : *program.get_subcommands()[0];
  const std::vector<std::string> unknown = program.remaining(true);
  if (unknown.empty()) return;
  const bool is_flag = unknown[0].starts_with('-');
  if (!is_flag && &chosen != &program) return;

  std::vector<std::string> names;
  for (const CLI::Option* option : chosen.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const CLI::App* command : chosen.get_subcommands({})) names.push_back(command->get_name());
  const std::string word = unknown[0].substr(0, unknown[0].find('='));
  const auto near = similar_name(word, names);
  fail<InputError>("unknown {} `{}`; {}", is_flag ? "flag" : "command", word,
                   near ? text("did you mean `{}`?", *near) : "see --help");
}

ExitStatus dispatch(std::vector<std::string> words) {
  CLI::App program("fanfold fits one model per key of a table, with a compiled matrix script.", "fanfold");
  program.set_version_flag("--version", "fanfold " FANFOLD_VERSION);
  program.require_subcommand(0, 1);
  const std::array commands{add_apply_command(program),    add_shuffle_command(program), add_run_command(program),
                            add_ensemble_command(program), add_join_command(program),    add_functions_command(program),
                            add_trace_command(program)};

  words = with_systemds_flags_respelled(std::move(words));
  std::ranges::reverse(words);  // as CLI11 wants them
  try {
    program.parse(words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::done;
  } catch (const CLI::ParseError& error) {
    let_root_speak_first();
    reject_unknown_words(program);
    fail<InputError>("{}; see --help", error.what());
  }
  for (const Command& command : commands) {
    if (command.flags->parsed()) return command.execute();
  }
  std::fputs(program.help().c_str(), stderr);
  return ExitStatus::bad_input;
}

ExitStatus dispatch_and_report(char** first, char** last) {
  try {
    return dispatch({first, last});
  } catch (...) {
    return report(std::current_exception());
  }
}

// Arrow's own keeps tens of megabytes for each thread, beyond any memory limit. The system's, left to itself, would
// hand a reader's buffers back after every row group, and then pay page faults for new ones.
void choose_allocator() {
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*overwrite=*/0);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // Each arena keeps freed memory of its own, and more of them than CPUs spare no waiting.
  mallopt(M_ARENA_MAX, std::max(4, available_cpus()));
}

// Or a file or a socket would get the number of a closed one, and with it the warnings. Using them still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

ExitStatus status_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError&) {
    return ExitStatus::bad_input;
  } catch (...) {
    return ExitStatus::failed;
  }
}

ExitStatus report(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    std::fputs("fanfold: error: not enough memory\n", stderr);
  } catch (const std::exception& thrown) {
    const bool starts_with_place = dynamic_cast<const Located*>(&thrown) != nullptr;
    std::fprintf(stderr, "%s%s\n", starts_with_place ? "" : "fanfold: error: ", thrown.what());
  }
  return status_of(error);
}

void add_threads_flag(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "Threads to use; by default, all that the process may")
      ->check(CLI::Range(1, kMostThreads).description(""))
      ->type_name("N");
}

void add_shared_flags(CLI::App& command, int& threads, bool& overwrite, bool& quiet) {
  add_threads_flag(command, threads);
  command.add_flag("--overwrite", overwrite, "Replace outputs that exist");
  command.add_flag("-q,--quiet", quiet, "Show no progress, warnings or summary");
}

void add_trace_flags(CLI::App& command, TraceOptions& trace) {
  command.add_option("--trace", trace.folder, "Record what each thread does, for `fanfold trace`")->type_name("FOLDER");
  command.add_option("--trace-save-at", trace.save_at, "Also put the trace on disk this long after its time zero")
      ->type_name("SECONDS");
}

}  // namespace fanfold::cli

int main(int argc, char** argv) {
  // Arrow links the AWS SDK, which would otherwise ask the network who hosts it if it were ever started.
  setenv("AWS_EC2_METADATA_DISABLED", "true", /*overwrite=*/0);
  fanfold::cli::choose_allocator();
  fanfold::cli::occupy_closed_streams();
  // Past a limit on file sizes, a write then fails like any other, and the output is tidied away.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(fanfold::cli::dispatch_and_report(argv + 1, argv + argc));
}
