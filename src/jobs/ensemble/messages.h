#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "fanfold/ensemble_job.h"
#include "jobs/ensemble/members.h"
#include "tasks/states/store.h"

// What an ensemble's root and its runners tell each other. Each `read` throws JobError for malformed bytes.
namespace fanfold::jobs {

struct ModelSource {
  SourceFile script;
  decltype(EnsembleOptions::arguments) arguments;
  std::vector<std::string> library;
};

// All that a runner knows of the job.
struct EnsembleBrief {
  static EnsembleBrief read(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  std::uint64_t seed = 0;
  std::string state_folder;  // empty if there is one runner and no resuming
  std::uint64_t run = 0;     // which the states there are marked with
  std::uint64_t cache_bytes = 0;
  bool asks_peers = true;
  bool syncs = false;

  bool is_external = false;
  ModelSource model;
  std::string working_folder;        // where the model's relative paths start
  std::uint64_t scripts_digest = 0;  // of the model and all that it sources
};

// A task: one batch's part in one cycle.
struct BatchOrder {
  // The first task has this cycle. It only asks for the shape of a state, which is its result.
  static constexpr std::int64_t kProbe = 0;

  static BatchOrder read(std::string_view bytes);
  // Only the first two fields, which is much quicker.
  static BatchOrder read_states(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  std::vector<tasks::WantedState> parents;  // the batches that hold the ancestors, in rising order
  std::vector<tasks::StateId> spent;        // which the runner holds, and no task needs any more
  std::int64_t cycle = kProbe;
  std::int64_t batch = 0;
  Batching batching;
  StateShape shape;
  bool is_last = false;  // so that no state need be kept
  std::vector<double> observation;
  std::vector<std::int32_t> ancestors;  // of each member, rising; none in the first cycle
};

// One batch's weights, relative to the largest of them, and their sums.
struct BatchWeights {
  double largest_log = 0;
  double sum = 0;
  double sum_of_squares = 0;
  std::vector<double> weighted_sums;  // of the summaries
  std::vector<double> weights;
};

struct BatchResult {
  static BatchResult read(std::string_view bytes, net::Rank from);
  [[nodiscard]] std::string bytes() const;

  BatchWeights weights;
  tasks::StateStore::Fetches fetches;
  tasks::StateStore::News news;
};

}  // namespace fanfold::jobs
