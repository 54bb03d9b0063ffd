#include <malloc.h>
#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "base/parallel.h"
#include "cli/commands.h"
#include "cli/dispatch.h"
#include "cli/pool_command.h"
#include "cli/rank_flags.h"

namespace fanfold::cli {
namespace {

constexpr const char* kExamples = R"(`fanfold SUBCOMMAND --help` lists a command's flags, with more examples.
Exit status: 0 done; 1 the job failed; 2 bad usage, script or input; 3 done, but some groups failed.

Examples:
  fanfold apply ols sales.csv --by store --arg X=price,promo --arg y=units
  fanfold shuffle events/ --by user --partitions 64 -o by_user/
  fanfold run -s 'print(sum(seq(1, 100)))')";

constexpr int kMostThreads = 4096;

ExitStatus dispatch(std::vector<std::string> words) {
  CLI::App program("fanfold fits one model per key of a table, with a compiled matrix script.", "fanfold");
  program.set_version_flag("--version", "fanfold " FANFOLD_VERSION);
  program.require_subcommand(0, 1);
  const std::array commands{add_apply_command(program),    add_shuffle_command(program), add_run_command(program),
                            add_ensemble_command(program), add_join_command(program),    add_functions_command(program),
                            add_trace_command(program),    add_pool_command(program)};
  program.footer(kExamples);  // last, or the commands would inherit it

  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  words = with_submitted_command_marked(with_systemds_flags_respelled(std::move(words)));
  return parse_and_execute(program, commands, std::move(words), let_root_speak_first);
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

}  // namespace

void add_threads_flag(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "Threads to use (default: all that the process may)")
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
  prctl(PR_SET_NAME, "fanfold");  // which is what users started, and will look for
  // Arrow links the AWS SDK, which would otherwise ask the network who hosts it if it were ever started.
  setenv("AWS_EC2_METADATA_DISABLED", "true", /*overwrite=*/0);
  fanfold::cli::choose_allocator();
  return fanfold::cli::run_program(argc, argv, fanfold::cli::dispatch);
}
