#include <CLI/CLI.hpp>
#include <memory>

#include "cli/pool_command.h"
#include "pool/nodes/ray/agent.h"

namespace fanfold::cli {

Command add_pool_node_command(CLI::App& pool) {
  const auto folder = std::make_shared<std::string>();
  const auto address = std::make_shared<std::string>();
  CLI::App* command = pool.add_subcommand("node", "What `serve --ray` starts on each of Ray's nodes")->group("");
  command->add_option("FOLDER", *folder)->required();
  command->add_option("ADDRESS", *address)->required();
  return {command, [=] {
            pool::serve_as_agent(*folder, *address);
            return ExitStatus::done;
          }};
}

}  // namespace fanfold::cli
