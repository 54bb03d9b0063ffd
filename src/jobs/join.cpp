#include "jobs/join.h"

#include <map>

#include "base/error.h"
#include "jit/kernel_sources.h"
#include "jobs/ensemble/script_runner.h"
#include "jobs/run/with_runners.h"

namespace fanfold::jobs {
namespace {

using RunnerFunction = void (*)(const RunnerPlace& place, std::string_view brief);

RunnerFunction runner_of(std::string_view job) {
  // By the name in the job's RankSetup.
  const std::map<std::string_view, RunnerFunction> runners{{"ensemble", join_ensemble}, {"run", join_run}};
  const auto found = runners.find(job);
  if (found == runners.end()) fail<InputError>("this program cannot be a runner of a `{}` job", job);
  return found->second;
}

}  // namespace

void join(const JoinSetup& setup) {
  RunnerFunction runner = nullptr;
  const auto sharing_kernels = [&](RunnerPlace place, std::string_view brief) {
    place.enter_folder = setup.enter_folder;
    const jit::SharedKernels kernels(place.transport, jit::SharedKernels::kPatienceWithRunners);
    runner(place, brief);
  };
  join_elastic(setup, [&](std::string_view job) {
    runner = runner_of(job);
    return RunnerJob(sharing_kernels);
  });
}

}  // namespace fanfold::jobs
