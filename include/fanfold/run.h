#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fanfold/control.h"
#include "fanfold/runners.h"
#include "fanfold/trace_options.h"

namespace [[gnu::visibility("default")]] fanfold {

class Gang;

struct RunOptions {
  static constexpr int kMostRanks = 256;

  // The script's path, unless `text` holds the script itself.
  std::string file;
  std::optional<std::string> text;
  // What `$name` and `$1` stand for, as they would be typed on a command line.
  std::map<std::string, std::string, std::less<>> arguments;
  // Trees of script builtins, such as SystemDS's `scripts/`. Those of FANFOLD_PATH are searched after them.
  std::vector<std::string> library;

  int threads = 0;  // 0 is all that the process may use
  // On several ranks, the bytes of a split matrix that they may gather for an operator that needs it whole, divided
  // among the ranks of this process. 0 is a share of the host's memory.
  std::size_t memory = 0;
  // Makes `rand` repeatable where the script gives it no seed.
  std::optional<std::int64_t> seed;
  bool fuse = true;
  bool overwrite = false;

  bool explain = false;
  // If set, how many of the costliest operators to list.
  std::optional<int> statistics;

  // Gets each line that the script prints, without its newline.
  std::function<void(std::string_view)> print;
  // Gets the plan and the statistics, if they were asked for, also when the script fails.
  std::function<void(std::string_view)> report;
  JobControl control;
  TraceOptions trace;
  int ranks = 1;         // within this process, which divide its threads
  Gang* gang = nullptr;  // see fanfold/gang.h; every rank passes the same options

  // With a job file, rank 0 alone runs the script, and runners that may come and go take the tasks of its parfors.
  RunnerOptions runners;
  // Then keeps their results beside the job file, and uses those of an earlier run.
  bool resume = false;
};

// Runs a DML script. Throws InputError for a bad script or input, and JobError if the script fails.
void run(const RunOptions& options);

// Compiles the script without running it, and throws InputError as `run` would. Returns a line, "place: what", for each
// unsupported thing that the script can reach. In a file with no statements, every function counts as reached.
std::vector<std::string> check(const RunOptions& options);

}  // namespace fanfold
