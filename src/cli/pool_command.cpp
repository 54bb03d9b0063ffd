#include "cli/pool_command.h"

#include <CLI/CLI.hpp>

#include "cli/dispatch.h"
#include "cli/pool_flags.h"

namespace fanfold::cli {
namespace {

std::vector<Command> add_pool_subcommands(CLI::App& pool) {
  pool.description("Share a machine or a Ray cluster among gangs, with queues, priorities and preemption");
  pool.require_subcommand(0, 1);
  std::vector<Command> commands{add_pool_serve_command(pool), add_pool_submit_command(pool)};
  for (Command& command : add_pool_job_commands(pool)) commands.push_back(std::move(command));
  commands.push_back(add_pool_node_command(pool));
  commands.push_back(add_pool_simulate_command(pool));
  pool.footer(
      "`fanfold pool serve` must be running for all but `simulate`.\n\n"
      "Examples:\n"
      "  fanfold pool submit --priority 9 --ranks 2 -- fanfold shuffle events/ --by user -o by_user/\n"
      "  fanfold pool status");
  return commands;
}

}  // namespace

Command add_pool_command(CLI::App& program) {
  CLI::App* pool = program.add_subcommand("pool");
  return {pool, [pool, commands = add_pool_subcommands(*pool)] { return execute_chosen(*pool, commands); }};
}

}  // namespace fanfold::cli
