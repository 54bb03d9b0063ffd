// A team's rank 0 is the runner that the job sees. The other ranks follow it, and know nothing of the job.
#include "capi/runner.h"

#include "base/error.h"
#include "capi/layout.h"
#include "capi/shared_trace.h"
#include "capi/sliced_model.h"
#include "fanfold/trace.h"

namespace fanfold::capi {
namespace {

constexpr std::int64_t kNotJoined = 0;

// A process that was already recording has a file named after its launcher's rank, as have those of other runners.
void share_trace(Team& team, std::int64_t runner) {
  const trace::Settings leaders = present_recording();
  trace::Settings settings = trace::Settings::from_environment();
  std::string folder = leaders.folder;
  std::int64_t zero = leaders.zero.value_or(0);
  team.broadcast_text(folder);
  team.broadcast_one(zero);
  if (settings.folder.empty()) settings.folder = folder;
  if (zero != 0) settings.zero = zero;
  settings.role = team.is_leader() ? "runner" : text("runner {} slice", runner);
  settings.rank = static_cast<int>(team.is_leader() ? runner : team.rank());
  const auto record = [&] {
    if (fanfold_trace_enabled() != 0) return trace::rename(settings.role.c_str(), settings.rank);
    if (!team.is_leader()) trace::start(settings);
  };
  team.agree_on(Outcome::of_call(record)).raise();
}

void lead(const char* job_file, Team& team, SlicedModel& model, const std::atomic<bool>& leaving) {
  std::int64_t runner = kNotJoined;
  const auto step_members = [&](const jobs::RunnerPlace& place, std::string_view brief) {
    runner = place.transport.rank();
    team.broadcast_one(runner);
    share_trace(team, runner);
    model.lead(place, brief);
  };
  const Outcome outcome = Outcome::of_call([&] {
    if (job_file == nullptr || *job_file == '\0') fail<InputError>("no job file is named");
    jobs::join_elastic({.job_file = job_file, .leaving = &leaving, .is_library = true}, [&](std::string_view job) {
      if (job != "ensemble")
        fail<InputError>("`{}` is the job file of `fanfold {}`, not of an ensemble", job_file, job);
      return jobs::RunnerJob(step_members);
    });
  });
  if (runner == kNotJoined) team.broadcast_one(runner);
  team.raise_leaders(model.failure().is_done() ? outcome : model.failure());
}

void follow(Team& team, SlicedModel& model) {
  const Outcome outcome = Outcome::of_call([&] {
    team.raise_leaders(Outcome::of_call([&] {
      std::int64_t runner = kNotJoined;
      team.broadcast_one(runner);
      if (runner == kNotJoined) return;
      share_trace(team, runner);
      model.follow();
    }));
  });
  if (!present_recording().folder.empty()) trace::stop(static_cast<int>(outcome.status));
  outcome.raise();
}

}  // namespace

void be_runner(const char* job_file, const fanfold_model* model, const fanfold_team* given,
               std::atomic<bool>& leaving) {
  Team team(given);
  Team::Slices slices = check_layout(team, model, given);
  std::optional<SlicedModel> sliced;
  const std::int64_t slice_size = given != nullptr ? given->slice_size : model->state_size;
  team.agree_on(Outcome::of_call([&] { sliced.emplace(team, *model, slice_size, std::move(slices), leaving); }))
      .raise();
  if (sliced) team.is_leader() ? lead(job_file, team, *sliced, leaving) : follow(team, *sliced);
}

}  // namespace fanfold::capi
