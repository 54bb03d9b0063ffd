#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"

// The files pool_*.cpp are in the light program of front/, so they may use nothing of `jobs`.
namespace fanfold::cli {

Command add_pool_command(CLI::App& program);
Command add_pool_node_command(CLI::App& pool);
// Turns what follows `submit --` into values of a hidden flag, or CLI11 would take `[a,b]` for a list and drop ''.
std::vector<std::string> with_submitted_command_marked(std::vector<std::string> words);

Command add_pool_simulate_command(CLI::App& pool);

}  // namespace fanfold::cli
