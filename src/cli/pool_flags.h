#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "pool/client/place.h"
#include "sched/snapshot.h"

namespace fanfold::cli {

struct PlaceFlags {
  void add_to(CLI::App& command);
  [[nodiscard]] pool::Place place() const { return pool::Place::choose(state, socket); }

  std::string state;
  std::string socket;
};

// What a node offers, or what a rank asks for.
struct ResourceFlags {
  // Only those that were given. Throws InputError.
  [[nodiscard]] sched::Resources resources() const;

  std::optional<std::string> cpus;
  std::optional<std::string> memory;
  std::optional<std::string> gpus;
  std::vector<std::string> others;
};

// Of words that are NAME=VALUE.
sched::Labels labels_of(const std::vector<std::string>& words, const char* flag);
double checked_seconds(double seconds, const char* flag, double most);

Command add_pool_serve_command(CLI::App& pool);
Command add_pool_submit_command(CLI::App& pool);
// status, logs, cancel, wait and metrics.
std::vector<Command> add_pool_job_commands(CLI::App& pool);

}  // namespace fanfold::cli
