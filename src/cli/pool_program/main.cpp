// `fanfold pool` as a program of its own, which starts ten times sooner because it loads neither Arrow nor LLVM.
#include <CLI/CLI.hpp>

#include "cli/dispatch.h"
#include "cli/pool_command.h"

namespace fanfold::cli {
namespace {

ExitStatus dispatch(std::vector<std::string> words) {
  CLI::App program("", "fanfold-pool");
  program.set_version_flag("--version", "fanfold " FANFOLD_VERSION);
  // So that the pool can call either program with the same words.
  if (!words.empty() && words[0] == "pool") words.erase(words.begin());
  return parse_and_execute(program, add_pool_subcommands(program), with_submitted_command_marked(std::move(words)));
}

}  // namespace
}  // namespace fanfold::cli

int main(int argc, char** argv) { return fanfold::cli::run_program(argc, argv, fanfold::cli::dispatch); }
