// The functions of fanfold/ensemble.h.
#include <array>
#include <atomic>
#include <string_view>

#include "capi/runner.h"
#include "capi/sliced_model.h"
#include "fanfold/ensemble.h"
#include "matrix/random.h"

namespace fanfold::capi {
namespace {

static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler sets one");
std::atomic<bool> leaving = false;
std::atomic<bool> is_running = false;

// Keeping a message cannot fail, even when memory has run out.
constinit thread_local std::array<char, 4096> last_error{};

int report(std::int64_t status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return static_cast<int>(status);
}

// A turn's uniform and normal numbers are independent, even for the same indices.
RandomStream stream_of(const fanfold_turn& turn, std::uint64_t kind, std::uint64_t draw, std::uint64_t position) {
  return {RandomStream::key_for(RandomStream::key_for(turn.seed, (2 * draw) + kind), position), 0};
}

}  // namespace
}  // namespace fanfold::capi

using namespace fanfold::capi;

int fanfold_ensemble_run(const char* job_file, const fanfold_model* model, const fanfold_team* team) {
  if (is_running.exchange(true)) return report(FANFOLD_ENSEMBLE_BAD_INPUT, "this process is already a runner");
  int status = FANFOLD_ENSEMBLE_FAILED;
  try {
    const Outcome outcome = Outcome::of_call([&] { be_runner(job_file, model, team, leaving); });
    status = report(outcome.status, outcome.message);
  } catch (...) {
    report(status, "out of memory");
  }
  leaving = false;
  is_running = false;
  return status;
}

const char* fanfold_ensemble_error() { return last_error.data(); }

int fanfold_ensemble_fail(const char* reason) {
  try {
    reason_of_failure() = reason != nullptr ? reason : "";
  } catch (...) {
    reason_of_failure().clear();
  }
  return FANFOLD_ENSEMBLE_FAILED;
}

void fanfold_ensemble_leave() { leaving = true; }

double fanfold_ensemble_uniform(const fanfold_turn* turn, int64_t draw, int64_t position) {
  return stream_of(*turn, 0, draw, position).uniform();
}

double fanfold_ensemble_normal(const fanfold_turn* turn, int64_t draw, int64_t position) {
  return stream_of(*turn, 1, draw, position).normal();
}
