#include <CLI/CLI.hpp>
#include <memory>

#include "base/memory.h"
#include "cli/pool_flags.h"
#include "pool/daemon/policy.h"
#include "pool/daemon/serve.h"
#include "pool/volcano/quantity.h"

namespace fanfold::cli {
namespace {

struct ServeFlags {
  PlaceFlags place;
  ResourceFlags offered;
  std::vector<std::string> labels;
  pool::ServeOptions options;
};

ExitStatus execute(const ServeFlags& flags) {
  constexpr std::int64_t kMostDevices = 65536;
  pool::ServeOptions options = flags.options;
  options.place = flags.place.place();
  options.offered = flags.offered.resources();
  options.labels = labels_of(flags.labels, "--label");
  checked_seconds(options.grace, "--grace", pool::kMostGraceSeconds);
  for (const auto& [resource, amount] : options.offered) {
    if ((resource == sched::kCpu && amount > 1000 * kMostDevices) ||
        (resource == sched::kGpu && amount > kMostDevices)) {
      fail<InputError>("a node offers at most {} CPUs and as many GPUs", kMostDevices);
    }
  }
  if (!options.ray_address.empty() && !(options.offered.empty() && options.labels.empty())) {
    fail<InputError>("with --ray, the cluster says what its nodes offer and how they are labelled");
  }
  pool::serve(options);
  return ExitStatus::done;
}

std::string refuse_empty(const std::string& given) { return given.empty() ? "it is empty" : ""; }

}  // namespace

void PlaceFlags::add_to(CLI::App& command) {
  command.add_option("--state", state, "The pool's folder (default: $FANFOLD_POOL_STATE, or one in ~/.local/state)")
      ->type_name("FOLDER")
      ->check(refuse_empty);
  command.add_option("--socket", socket, "The pool's socket (default: $FANFOLD_POOL_SOCKET, or one in its folder)")
      ->type_name("PATH")
      ->check(refuse_empty);
}

sched::Resources ResourceFlags::resources() const {
  sched::Resources amounts;
  const auto add = [&](const char* flag, const std::string& resource, const std::string& written) {
    try {
      amounts[resource] = pool::volcano::parse_quantity(resource, written);
    } catch (const InputError& error) {
      fail<InputError>("{}: {}", flag, error.what());
    }
  };
  for (const auto& [resource, written] : labels_of(others, "--resource")) add("--resource", resource, written);
  if (cpus) add("--cpus", sched::kCpu, *cpus);
  if (gpus) add("--gpus", sched::kGpu, *gpus);
  if (memory) amounts[sched::kMemory] = static_cast<std::int64_t>(parse_size(*memory, "--memory"));
  return amounts;
}

sched::Labels labels_of(const std::vector<std::string>& words, const char* flag) {
  sched::Labels labels;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos) fail<InputError>("{} takes NAME=VALUE, not `{}`", flag, word);
    if (!labels.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
      fail<InputError>("{} gives `{}` twice", flag, word.substr(0, equals));
    }
  }
  return labels;
}

double checked_seconds(double seconds, const char* flag, double most) {
  if (!(seconds >= 0 && seconds <= most))
    fail<InputError>("{} takes from 0 to {} seconds, not {}", flag, most, seconds);
  return seconds;
}

Command add_pool_serve_command(CLI::App& pool) {
  const auto flags = std::make_shared<ServeFlags>();
  pool::ServeOptions& options = flags->options;
  CLI::App* command = pool.add_subcommand("serve", "Run the daemon that schedules and starts jobs");
  command->add_option("--config", options.config_files, "Volcano's Queues, PriorityClasses and scheduler conf")
      ->type_name("FILE");
  command->add_option("--cpus", flags->offered.cpus, "CPUs to offer (default: all)")->type_name("N");
  command->add_option("--memory", flags->offered.memory, "Memory to offer (default: all)")->type_name("SIZE");
  command->add_option("--gpus", flags->offered.gpus, "GPUs to offer (default: all)")->type_name("N");
  command->add_option("--resource", flags->offered.others, "Something else to offer")->type_name("NAME=N");
  command->add_option("--label", flags->labels, "A label of this machine, for node selectors")->type_name("NAME=VALUE");
  command->add_option("--ray", options.ray_address, "Run jobs on this Ray cluster's nodes instead")
      ->type_name("ADDRESS")
      ->check(refuse_empty);
  command->add_option("--grace", options.grace, "From SIGTERM to SIGKILL, unless a job says (default: 30)")
      ->type_name("SECONDS");
  command->add_option("--trace", options.trace_folder, "Record cycles and decisions, for `fanfold trace`")
      ->type_name("FOLDER");
  command->add_flag("-q,--quiet", options.quiet, "Show only errors");
  flags->place.add_to(*command);
  command->footer(
      "Stopping the daemon leaves its jobs running, and the next one adopts them.\n\n"
      "Examples:\n"
      "  fanfold pool serve &\n"
      "  fanfold pool serve --config policy.yaml --cpus 48 --memory 200GiB\n"
      "  fanfold pool serve --ray auto");
  return {command, [flags] { return execute(*flags); }};
}

}  // namespace fanfold::cli
