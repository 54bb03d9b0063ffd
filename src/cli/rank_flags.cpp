#include "cli/rank_flags.h"

#include <CLI/CLI.hpp>

namespace fanfold::cli {

void add_rank_flags(CLI::App& command, RankFlags& flags, int most_ranks) {
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->group("RANKS");
  };
  add("--ranks", flags.ranks, "N", "Divide the job, its threads and its memory among N processes on this machine")
      ->check(CLI::Range(1, most_ranks).description(""));
  add("--transport", flags.transport, "NAME", "ucx, mpi or threads (default: mpi under mpirun or srun, else ucx)")
      ->check(CLI::IsMember({"ucx", "mpi", "threads"}).description(""));
  command.add_flag("--independent", flags.independent, "Under mpirun or srun, make each task a job of its own")
      ->group("RANKS");
  add("--network", flags.gang.network, "DEVICES", "Trusted devices for UCX, such as eth0, or all (default: loopback)");
  add("--secret-file", flags.secret_file, "FILE", "The secret of ranks that meet at $FANFOLD_ROOT");
  add("--setup-timeout", flags.gang.setup_timeout, "SECONDS",
      "How long ranks wait for each other to start (default: 60)");
  add("--rank-timeout", flags.gang.rank_timeout, "SECONDS",
      "Fail if a rank shows no sign of life for this long (default: 30)");
}

}  // namespace fanfold::cli
