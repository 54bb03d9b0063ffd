#include "capi/layout.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.h"

namespace fanfold::capi {
namespace {

// So that a team's collectives may count with int, as MPI's do.
constexpr std::int64_t kMostValues = std::numeric_limits<int>::max();

struct Sizes {
  std::int64_t state;
  std::int64_t observation;
  std::int64_t summary;
  std::int64_t slice_start;
  std::int64_t slice;
};

void check_size(const char* name, std::int64_t size, std::int64_t least) {
  if (size >= least && size <= kMostValues) return;
  fail<InputError>("the model's `{}` is {}, but must be from {} to {}", name, size, least, kMostValues);
}

Sizes own_sizes(const fanfold_model* model, const fanfold_team* team) {
  if (model == nullptr) fail<InputError>("the model is null");
  if (model->init == nullptr) fail<InputError>("the model's `init` is null");
  if (model->step == nullptr) fail<InputError>("the model's `step` is null");
  if (model->log_weight == nullptr) fail<InputError>("the model's `log_weight` is null");
  check_size("state_size", model->state_size, 1);
  check_size("observation_size", model->observation_size, 1);
  check_size("summary_size", model->summary_size, 0);
  if ((model->summary == nullptr) != (model->summary_size == 0)) {
    fail<InputError>("the model's `summary` is {}, but its `summary_size` is {}",
                     model->summary == nullptr ? "null" : "given", model->summary_size);
  }
  const Sizes sizes{model->state_size, model->observation_size, model->summary_size,
                    team != nullptr ? team->slice_start : 0, team != nullptr ? team->slice_size : model->state_size};
  if (sizes.slice_start < 0 || sizes.slice < 0 || sizes.slice > sizes.state - sizes.slice_start) {
    fail<InputError>("a slice of {} values from position {} does not lie within a state of {}", sizes.slice,
                     sizes.slice_start, sizes.state);
  }
  return sizes;
}

void check_alike(const std::vector<Sizes>& all, const char* name, std::int64_t Sizes::* size) {
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank].*size == all[0].*size) continue;
    fail<InputError>("the model's `{}` is {} on the runner's rank 0, but {} on its rank {}", name, all[0].*size,
                     all[rank].*size, rank);
  }
}

void check_cover(const std::vector<Sizes>& all) {
  std::vector<std::size_t> ranks(all.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::erase_if(ranks, [&](std::size_t rank) { return all[rank].slice == 0; });
  std::ranges::stable_sort(ranks, {}, [&](std::size_t rank) { return all[rank].slice_start; });
  std::int64_t covered = 0;
  std::size_t previous = 0;
  for (const std::size_t rank : ranks) {
    if (all[rank].slice_start > covered) break;
    if (all[rank].slice_start < covered) {
      fail<InputError>("the slices of the runner's ranks {} and {} both hold position {}", previous, rank,
                       all[rank].slice_start);
    }
    covered += all[rank].slice;
    previous = rank;
  }
  if (covered < all[0].state)
    fail<InputError>("no rank's slice holds position {} of the state's {}", covered, all[0].state);
}

}  // namespace

Team::Slices check_layout(Team& team, const fanfold_model* model, const fanfold_team* given) {
  Sizes own{};
  team.agree_on(Outcome::of_call([&] { own = own_sizes(model, given); })).raise();
  const std::vector<Sizes> all = team.gather(own);
  team.raise_leaders(Outcome::of_call([&] {
    if (!team.is_leader()) return;
    check_alike(all, "state_size", &Sizes::state);
    check_alike(all, "observation_size", &Sizes::observation);
    check_alike(all, "summary_size", &Sizes::summary);
    check_cover(all);
  }));
  Team::Slices slices;
  for (const Sizes& sizes : all) {
    slices.counts.push_back(sizes.slice);
    slices.starts.push_back(sizes.slice_start);
  }
  return slices;
}

}  // namespace fanfold::capi
