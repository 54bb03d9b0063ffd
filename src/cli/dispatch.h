#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands.h"

// What the programs `fanfold` and `fanfold-engine` share.
namespace fanfold::cli {

// Shows the parent's help if none of its commands was chosen.
ExitStatus execute_chosen(const CLI::App& parent, std::span<const Command> commands);

// `before_complaint` is called if the words cannot be parsed.
ExitStatus parse_and_execute(CLI::App& program, std::span<const Command> commands, std::vector<std::string> words,
                             void (*before_complaint)() = nullptr);

// What main() returns. Exceptions become a message and an exit status.
int run_program(int argc, char** argv, ExitStatus (*dispatch)(std::vector<std::string> words));

}  // namespace fanfold::cli
