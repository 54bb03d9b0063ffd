// The program `fanfold`. It runs the pool's commands itself and becomes `fanfold-engine` for all others, because
// loading Arrow and LLVM would take many times as long as a submission does.
#include <CLI/CLI.hpp>

#include "cli/dispatch.h"
#include "cli/front/engine.h"
#include "cli/pool_command.h"

namespace fanfold::cli {
namespace {

ExitStatus dispatch(std::vector<std::string> words) {
  CLI::App program("", "fanfold");
  const std::array commands{add_pool_command(program)};
  return parse_and_execute(program, commands, with_submitted_command_marked(std::move(words)));
}

}  // namespace
}  // namespace fanfold::cli

int main(int argc, char** argv) {
  if (argc < 2 || std::string_view(argv[1]) != "pool") return fanfold::cli::become_engine(argv);
  return fanfold::cli::run_program(argc, argv, fanfold::cli::dispatch);
}
