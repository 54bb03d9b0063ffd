// A runner for the `states` workload: a random walk with a large state, whose step is a sleep.
// usage: states_model JOB-FILE VALUES MILLISECONDS
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "fanfold/ensemble.h"

namespace {

// The walk touches a value on every page, so that the answers differ if any part of a state goes astray.
constexpr std::int64_t kStride = 512;

struct Walk {
  std::int64_t values;
  std::chrono::milliseconds step_time;
};

const Walk& walk_of(void* context) { return *static_cast<const Walk*>(context); }

int init(void* context, const fanfold_turn* turn, double* state) {
  std::fill_n(state, walk_of(context).values, fanfold_ensemble_normal(turn, 0, 0));
  return 0;
}

int step(void* context, const fanfold_turn* turn, double* state) {
  const auto end = std::chrono::steady_clock::now() + walk_of(context).step_time;
  const double move = fanfold_ensemble_normal(turn, 0, 0);
  for (std::int64_t at = 0; at < walk_of(context).values; at += kStride) state[at] += move;
  std::this_thread::sleep_until(end);
  return 0;
}

int log_weight(void* /*context*/, const fanfold_turn* /*turn*/, const double* state, const double* observation,
               double* weight) {
  *weight = -0.5 * (state[0] - observation[0]) * (state[0] - observation[0]);
  return 0;
}

int summary(void* context, const fanfold_turn* /*turn*/, const double* state, double* sum) {
  *sum = 0;
  for (std::int64_t at = 0; at < walk_of(context).values; at += kStride) *sum += state[at];
  return 0;
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) {
    std::fputs("usage: states_model JOB-FILE VALUES MILLISECONDS\n", stderr);
    return FANFOLD_ENSEMBLE_BAD_INPUT;
  }
  Walk walk{std::strtoll(words[2], nullptr, 10), std::chrono::milliseconds(std::strtoll(words[3], nullptr, 10))};
  const fanfold_model model{walk.values, 1, 1, &walk, init, step, log_weight, summary};
  const int status = fanfold_ensemble_run(words[1], &model, nullptr);
  if (status != FANFOLD_ENSEMBLE_DONE) std::fprintf(stderr, "error: %s\n", fanfold_ensemble_error());
  return status;
}
