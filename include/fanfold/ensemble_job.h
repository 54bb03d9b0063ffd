#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fanfold/control.h"
#include "fanfold/csv_options.h"
#include "fanfold/error.h"
#include "fanfold/memory_table.h"
#include "fanfold/runners.h"
#include "fanfold/trace_options.h"

namespace [[gnu::visibility("default")]] fanfold {

class Gang;

// A particle filter, with a cycle for each row of observations. docs/ensemble.md describes the flags that these stand
// for, and fanfold/ensemble.h is for writing a model in C, C++ or Fortran.
struct EnsembleOptions {
  static constexpr int kMostRanks = 256;
  static constexpr std::int64_t kMostMembers = 1'000'000'000;

  std::string model;      // a DML file
  std::string source;     // instead, DML itself
  bool external = false;  // instead, programs of the user's join through `runners.job_file`
  // For `$name`, and for further parameters of the model's functions.
  std::map<std::string, std::string, std::less<>> arguments;
  std::vector<std::string> library;

  std::int64_t members = 0;
  std::uint64_t seed = 0;
  std::int64_t batch = 0;  // members in a task; 0 follows from the members and the size of a state

  std::string observations;                     // a file, a folder, a glob or "-"
  std::shared_ptr<const MemoryTable> observed;  // instead of `observations`
  std::vector<std::string> columns;             // empty is all
  std::optional<bool> has_header;               // of CSV; unset, it has one if its first line holds text
  CsvOptions csv;

  std::string output;      // empty is standard output
  TableReceiver receiver;  // instead of `output`, if it has a `take`
  std::string format;
  std::string compression;
  bool overwrite = false;
  bool resume = false;
  std::string state_dir;  // which all runners must reach; empty is beside the output
  bool sync = false;      // so that it can be resumed after a power cut too

  int threads = 0;
  std::uint64_t memory = 0;  // for each process's cache of states; 0 is a share of what it may use
  bool asks_peers = true;
  RunnerOptions runners;
  int ranks = 1;         // within this process, dividing its threads and memory
  Gang* gang = nullptr;  // see fanfold/gang.h

  bool quiet = false;
  JobControl control;
  TraceOptions trace;

  bool spreadsheet_safe = false;  // in CSV and TSV, text that would be a formula starts with an apostrophe
};

// Only the root's is filled in.
struct EnsembleReport {
  // How often a task found a batch of its parents' states in each place.
  struct Fetches {
    std::int64_t local = 0;
    std::int64_t peer = 0;
    std::int64_t folder = 0;
  };

  [[nodiscard]] std::string statistics() const;

  bool was_finished = false;  // `resume` found nothing left to do
  std::int64_t members = 0;
  std::int64_t cycles = 0;
  std::int64_t cycles_kept = 0;  // from the run that this one resumed
  double log_likelihood = 0;
  double least_ess = 0;

  std::int64_t state_values = 0;
  std::int64_t batch = 0;
  std::int64_t tasks = 0;
  std::int64_t runners = 0;  // that finished a task
  Fetches fetches;
  double seconds = 0;
  double resampling_seconds = 0;
  double checkpoint_seconds = 0;  // for which the next cycle had to wait
  std::vector<std::string> warnings;
};

// Returns once the output is complete. If it throws, there is no new output, and the cycles that were finished are kept
// for `resume`.
EnsembleReport ensemble(EnsembleOptions options);

}  // namespace fanfold
