// A random walk as a lone runner, with the fault that is named. usage: ensemble_user JOBFILE [FAULT]
// With `holds`, it waits in cycle 3 until its standard input ends. With no arguments, it prints the random numbers of
// one turn.
#include <fanfold/ensemble.h>
#include <fanfold/trace.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

const fanfold::trace::Name kBeforeRun("before the run");
const fanfold::trace::Name kOwnStep("own step");

struct Walk {
  std::string fault;
  std::int64_t values;
  std::thread::id caller;
};

int init(void* /*context*/, const fanfold_turn* /*turn*/, double* /*state*/) { return 0; }

int step(void* context, const fanfold_turn* turn, double* state) {
  const Walk& walk = *static_cast<const Walk*>(context);
  const fanfold::trace::Scope own(kOwnStep);
  if (std::this_thread::get_id() != walk.caller) return fanfold_ensemble_fail("it is on another thread");
  if (walk.fault == "holds" && turn->cycle == 3 && std::feof(stdin) == 0) {
    std::cout << "held\n" << std::flush;
    while (std::getchar() != EOF) {
    }
  }
  if (walk.fault == "throws") throw std::out_of_range("no such cell");
  if (walk.fault == "returns") return 7;
  if (walk.fault == "nested" && fanfold_ensemble_run("", nullptr, nullptr) != 0) {
    return fanfold_ensemble_fail(fanfold_ensemble_error());
  }
  for (std::int64_t i = 0; i < walk.values; ++i) state[i] += fanfold_ensemble_normal(turn, 0, i);
  return 0;
}

int log_weight(void* context, const fanfold_turn* /*turn*/, const double* state, const double* seen, double* weight) {
  if (static_cast<const Walk*>(context)->fault != "no weight") *weight = -(state[0] - seen[0]) * (state[0] - seen[0]);
  return 0;
}

// Real-time signals are the C library's own business.
std::vector<void (*)(int)> handlers() {
  std::vector<void (*)(int)> all;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    all.push_back(action.sa_handler);
  }
  return all;
}

void print_random_numbers() {
  const fanfold_turn turn = {1, 1, 5};
  for (int position = 0; position < 20000; ++position) {
    std::printf("%.17g %.17g %.17g %.17g\n", fanfold_ensemble_uniform(&turn, 0, position),
                fanfold_ensemble_uniform(&turn, 1, position), fanfold_ensemble_normal(&turn, 0, position),
                fanfold_ensemble_normal(&turn, 1, position));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    print_random_numbers();
    return 0;
  }
  Walk walk = {argc > 2 ? argv[2] : "", 3, std::this_thread::get_id()};
  const std::string& fault = walk.fault;
  if (fault == "no values") walk.values = 0;
  if (fault == "four values") walk.values = 4;
  if (fault == "many values") walk.values = 65;
  const fanfold_model model = {walk.values,
                               fault == "two columns" ? 2 : 1,
                               fault == "no summary" ? 2 : 0,
                               &walk,
                               init,
                               fault == "null step" ? nullptr : &step,
                               log_weight,
                               nullptr};
  const fanfold_team team = {0, fault == "null collectives" ? 2 : 1, 0, fault == "short slice" ? 2 : walk.values};
  if (fault == "leaves") fanfold_ensemble_leave();
  kBeforeRun.point();
  const auto before = handlers();
  const int status = fanfold_ensemble_run(fault == "null file" ? nullptr : argv[1],
                                          fault == "null model" ? nullptr : &model, fault.empty() ? nullptr : &team);
  std::printf("%s%s", fanfold_ensemble_error(), handlers() == before ? "" : "signal handlers were changed");
  return status;
}
