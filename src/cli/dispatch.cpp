#include "cli/dispatch.h"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "base/printable.h"
#include "base/script_error.h"
#include "base/suggest.h"

namespace fanfold::cli {
namespace {

// CLI11 would only call the word unexpected, or complain of what is missing because of it.
void reject_unknown_words(const CLI::App& program) {
  const CLI::App* chosen = &program;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands()[0];
  const std::vector<std::string> unknown = program.remaining(true);
  if (unknown.empty()) return;
  const bool is_flag = unknown[0].starts_with('-');
  if (!is_flag && chosen->get_subcommands({}).empty()) return;

  std::vector<std::string> names;
  for (const CLI::Option* option : chosen->get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const CLI::App* command : chosen->get_subcommands({})) names.push_back(command->get_name());
  const std::string word = unknown[0].substr(0, unknown[0].find('='));
  const auto near = similar_name(word, names);
  fail<InputError>("unknown {} `{}`; {}", is_flag ? "flag" : "command", word,
                   near ? text("did you mean `{}`?", *near) : "see --help");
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
    std::fprintf(stderr, "%s%s\n",
                 starts_with_place ? "" : "fanfold: error: ", printable_message(thrown.what()).c_str());
  }
  return status_of(error);
}

ExitStatus execute_chosen(const CLI::App& parent, std::span<const Command> commands) {
  for (const Command& command : commands) {
    if (command.flags->parsed()) return command.execute();
  }
  std::fputs(parent.help().c_str(), stderr);
  return ExitStatus::bad_input;
}

ExitStatus parse_and_execute(CLI::App& program, std::span<const Command> commands, std::vector<std::string> words,
                             void (*before_complaint)()) {
  // Or it would break the examples' lines where they cannot be pasted. All commands share this formatter.
  program.get_formatter()->enable_footer_formatting(false);
  std::ranges::reverse(words);  // as CLI11 wants them
  try {
    program.parse(words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::done;
  } catch (const CLI::ParseError& error) {
    if (before_complaint != nullptr) before_complaint();
    reject_unknown_words(program);
    fail<InputError>("{}; see --help", error.what());
  }
  return execute_chosen(program, commands);
}

int run_program(int argc, char** argv, ExitStatus (*dispatch)(std::vector<std::string> words)) {
  occupy_closed_streams();
  // Past a limit on file sizes, a write then fails like any other, and the output is tidied away.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(dispatch({argv + 1, argv + argc}));
  } catch (...) {
    return static_cast<int>(report(std::current_exception()));
  }
}

}  // namespace fanfold::cli
