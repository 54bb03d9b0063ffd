#include "cli/runner_flags.h"

#include <CLI/CLI.hpp>

namespace fanfold::cli {

void add_runner_flags(CLI::App& command, RunnerOptions& options) {
  using Policy = PollerOptions::Policy;
  PollerOptions& pollers = options.pollers;
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->group("RUNNERS");
  };
  const auto add_choice = [&]<class Value>(const char* flag, Value& value, const std::map<std::string, Value>& choices,
                                           const char* type, const char* help) {
    const auto choose = [&value, choices](const std::string& name) { value = choices.at(name); };
    command.add_option_function<std::string>(flag, choose, help)
        ->type_name(type)
        ->group("RUNNERS")
        ->check(CLI::IsMember(choices).description(""));
  };
  const auto count = CLI::Range(1, PollerOptions::kMostPollers).description("");

  add("--job-file", options.job_file, "FILE", "Write a file through which `fanfold join` adds runners")
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; });
  add_choice("--root-works", options.root_works, {{"on", true}, {"off", false}}, "on|off",
             "Whether this process runs tasks too (default: on)");
  add("--task-timeout", options.task_timeout, "SECONDS",
      "Hand a task out again after this long (default: follows the tasks so far)");
  add("--task-tries", options.task_tries, "N", "Fail a task once N runners were lost while retrying it (default: 3)");
  add_choice("--poller-policy", pollers.policy,
             {{"reactive", Policy::reactive}, {"linear", Policy::linear}, {"fixed", Policy::fixed}}, "NAME",
             "How a runner scales its polls in flight: reactive (default), linear or fixed");
  add("--pollers", pollers.initial, "N", "Polls in flight at the start (default: 2)")->check(count);
  add("--min-pollers", pollers.least, "N", "The fewest that a policy may choose (default: 1)")->check(count);
  add("--max-pollers", pollers.most, "N", "The most that a policy may choose (default: 64)")->check(count);
  add("--poller-target", pollers.target, "SHARE",
      "Of the linear policy: polls that should bring a task (default: 0.6)");
  add("--poller-cooldown", pollers.cooldown, "SECONDS", "Of the linear policy: time between decisions (default: 60)");
  command.add_flag("--poller-dry-run", pollers.dry_run, "Trace the policy's decisions, but do not follow them")
      ->group("RUNNERS");
}

std::function<void(PollerOptions&)> add_poller_flags(CLI::App& command) {
  const auto given = std::make_shared<RunnerOptions>();
  add_runner_flags(command, *given);
  for (const char* flag : {"--job-file", "--root-works", "--task-timeout", "--task-tries"})
    command.remove_option(command.get_option(flag));
  return [&command, given](PollerOptions& pollers) {
    const auto copy = [&](const char* flag, auto setting) {
      if (command.count(flag) > 0) pollers.*setting = given->pollers.*setting;
    };
    copy("--poller-policy", &PollerOptions::policy);
    copy("--pollers", &PollerOptions::initial);
    copy("--min-pollers", &PollerOptions::least);
    copy("--max-pollers", &PollerOptions::most);
    copy("--poller-target", &PollerOptions::target);
    copy("--poller-cooldown", &PollerOptions::cooldown);
    copy("--poller-dry-run", &PollerOptions::dry_run);
  };
}

}  // namespace fanfold::cli
