#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "cli/commands.h"
#include "fanfold/gang.h"
#include "fanfold/runners.h"

namespace fanfold::cli {

struct RankFlags {
  int ranks = 0;
  std::string transport;
  bool independent = false;
  std::string secret_file;
  GangOptions gang;
};

void add_rank_flags(CLI::App& command, RankFlags& flags, int most_ranks);

// The options of a job that depend on how its ranks are started.
struct RankedOptions {
  template <class Options>
  explicit RankedOptions(Options& options, RunnerOptions* of_runners = nullptr)
      : gang(options.gang),
        ranks(options.ranks),
        threads(options.threads),
        memory(options.memory),
        runners(of_runners) {
    if constexpr (requires { options.device; }) device = options.device;
  }

  Gang*& gang;
  int& ranks;
  int& threads;
  std::uint64_t& memory;
  RunnerOptions* runners;  // if the job is elastic
  std::string_view device = "cpu";
};

// Starts or joins the ranks that the flags or a launcher ask for, sets `options` for this process, and calls `job` in
// each. `inputs` are paths that every rank will open. One rank alone reports an error.
ExitStatus execute_on_ranks(RankFlags flags, RankedOptions options, const std::vector<std::string>& inputs,
                            FunctionRef<ExitStatus()> job);

// Whether this process shows the job's summary and writes its statistics: it is rank 0, or the only one.
bool speaks_for_job();

// Before a mistake that all ranks under mpirun must have made is reported: gives rank 0 time to report it, on
// which the launcher ends this one.
void let_root_speak_first();

}  // namespace fanfold::cli
