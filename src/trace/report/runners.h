#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/report/metrics.h"

namespace fanfold::trace {

// What a trace says of a job whose runners pull tasks, such as an ensemble. Times are in seconds.
struct RunnerMetrics {
  struct Lengths {
    std::int64_t count = 0;
    double total = 0;
    double p50 = 0;
    double p99 = 0;
    double longest = 0;
  };
  struct Cycle {
    std::int64_t number;
    double start;
    double seconds;
  };
  struct Share {
    std::string_view kind;
    std::int64_t count = 0;
    double bytes = 0;
  };

  std::int64_t added = 0;
  std::int64_t removed = 0;
  std::int64_t handed_out_again = 0;
  std::vector<Share> requests;
  Lengths request_wait;
  // The model thread's, the service thread's and then the root's.
  std::vector<const Metrics::OfRegion*> regions;

  bool is_ensemble = false;
  std::vector<Cycle> cycles;  // the finished ones, by start
  Lengths cycle_length;
  std::optional<double> model_busy;
  std::vector<Share> sources;  // of the states that tasks needed
  std::vector<Share> transfers;
  std::vector<Share> peer_requests;
};

bool has_runners(const Analysis& analysis);
// Empty for the trace of any other program. It refers to the analysis.
std::optional<RunnerMetrics> measure_runners(const Analysis& analysis);

std::int64_t count_in(const std::vector<RunnerMetrics::Share>& shares);

// The figures in words, as the summary and the page show them.
struct Fact {
  std::string_view title;
  std::string text;
};
std::vector<Fact> facts_of(const RunnerMetrics& runners, const Metrics& metrics);

}  // namespace fanfold::trace
