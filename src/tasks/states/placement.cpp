#include "tasks/states/placement.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <random>
#include <set>

#include "tasks/states/runs.h"

namespace fanfold::tasks {
namespace {

// Each may cost the runner a wait, and the folder is there too.
constexpr std::size_t kMostHolders = 3;
constexpr std::size_t kMostFetchers = 2;
// In one assignment, to keep it small. The rest follow with the next.
constexpr std::size_t kMostSpent = 256;
// With even weights, a parent's members straddle two batches.
constexpr double kUsualPressure = 2;

bool has(const std::vector<net::Rank>& ranks, net::Rank rank) { return std::ranges::find(ranks, rank) != ranks.end(); }

// A state that a runner holds or a batch needs.
struct Known {
  [[nodiscard]] bool is_at(net::Rank runner) const { return has(holders, runner) || has(fetchers, runner); }
  // The children that each runner on it would have to step. It is above the runners' fair share of all that is owed
  // exactly if the parent is on too few runners.
  [[nodiscard]] double pressure() const {
    const std::size_t runners = holders.size() + fetchers.size();
    return runners == 0 ? HUGE_VAL : static_cast<double>(owed.size()) / static_cast<double>(runners);
  }

  StateId id;
  std::vector<net::Rank> holders;  // its maker first
  std::vector<net::Rank> fetchers;
  std::set<std::int64_t> owed;
  std::size_t unfinished = 0;
};

struct Batch {
  enum class Status : std::uint8_t { owed, out, finished };

  std::vector<Known*> parents;
  Status status = Status::out;
};

// Its lists may name states that it has since lost, or whose children have all been handed out.
struct Runner {
  std::deque<Known*> parents;
  std::deque<Known*> partial_parents;  // whose next child needs a state that it lacks
  std::vector<Known*> states;
  std::vector<StateId> spent;
  std::int64_t next_first_batch = 0;
};

}  // namespace

struct Placement::State {
  // Every change to a state's runners or children goes through here, to keep `by_pressure` in order.
  template <class Edit>
  void change(Known& state, Edit edit) {
    if (!state.owed.empty()) by_pressure.erase({state.pressure(), state.id});
    edit();
    if (!state.owed.empty()) by_pressure.emplace(state.pressure(), state.id);
  }

  Known& known(StateId id) { return states.try_emplace(id, Known{.id = id}).first->second; }

  void set_owed(std::int64_t number, bool is_owed) {
    const auto edit = [&](auto& numbers) {
      if (is_owed) {
        numbers.insert(number);
      } else {
        numbers.erase(number);
      }
    };
    Batch& batch = batches[number];
    batch.status = is_owed ? Batch::Status::owed : Batch::Status::out;
    owed = is_owed ? owed + 1 : owed - 1;
    if (batch.parents.empty()) edit(first_batches);
    for (Known* parent : batch.parents) change(*parent, [&] { edit(parent->owed); });
  }

  void settle_on(net::Rank rank, Known& state) {
    Runner& runner = runners[rank];
    runner.states.push_back(&state);
    if (!state.owed.empty()) runner.parents.push_front(&state);
  }

  void leave(net::Rank rank, Known& state) {
    change(state, [&] {
      std::erase(state.holders, rank);
      std::erase(state.fetchers, rank);
    });
  }

  [[nodiscard]] std::ptrdiff_t misses(net::Rank rank, std::int64_t batch) const {
    return std::ranges::count_if(batches[batch].parents, [&](const Known* parent) { return !parent->is_at(rank); });
  }

  // Resampling keeps members in order, so only a parent's first and last batches have other parents too.
  [[nodiscard]] std::int64_t best_child(net::Rank rank, const Known& parent) const {
    const std::int64_t first = *parent.owed.begin();
    if (parent.owed.size() == 1) return first;
    return std::ranges::min({first, *std::next(parent.owed.begin()), *parent.owed.rbegin()}, {},
                            [&](std::int64_t batch) { return misses(rank, batch); });
  }

  std::optional<std::int64_t> local_batch(net::Rank rank, Runner& runner) const {
    const auto is_useful = [&](const Known* parent) { return !parent->owed.empty() && parent->is_at(rank); };
    for (; !runner.parents.empty(); runner.parents.pop_front()) {
      Known* parent = runner.parents.front();
      if (!is_useful(parent)) continue;
      const std::int64_t batch = best_child(rank, *parent);
      if (misses(rank, batch) == 0) return batch;
      runner.partial_parents.push_front(parent);
    }
    // If there must be a transfer, that of a popular parent serves more children.
    if (!by_pressure.empty() && by_pressure.rbegin()->first > kUsualPressure) return std::nullopt;
    for (; !runner.partial_parents.empty(); runner.partial_parents.pop_front()) {
      if (is_useful(runner.partial_parents.front())) return best_child(rank, *runner.partial_parents.front());
    }
    return std::nullopt;
  }

  // Each runner takes a run of neighbours, since those will be needed together.
  std::int64_t first_batch(Runner& runner) const {
    if (!first_batches.contains(runner.next_first_batch)) runner.next_first_batch = first_batches.middle_of_longest();
    return runner.next_first_batch++;
  }

  // Those that have it come before those that soon will. The maker is always named, since without a folder it alone is
  // sure to keep the state.
  std::vector<net::Rank> holders_for(net::Rank rank, const Known& state) {
    std::vector<net::Rank> named;
    const auto add_some = [&](std::vector<net::Rank> ranks, std::size_t most) {
      std::erase(ranks, rank);
      if (ranks.size() > most) {
        std::shuffle(ranks.begin() + 1, ranks.end(), random);
        ranks.resize(most);
      }
      std::ranges::shuffle(ranks, random);
      named.insert(named.end(), ranks.begin(), ranks.end());
    };
    add_some(state.holders, kMostHolders);
    add_some(state.fetchers, kMostFetchers);
    return named;
  }

  std::map<StateId, Known> states;
  std::set<std::pair<double, StateId>> by_pressure;  // of the parents that are owed children
  std::vector<Batch> batches;
  Runs first_batches;  // owed, and without parents
  std::map<net::Rank, Runner> runners;
  std::size_t owed = 0;
  std::minstd_rand random;
};

Placement::Placement() : state_(std::make_unique<State>()) {}

Placement::~Placement() = default;

void Placement::begin_cycle(std::vector<std::vector<StateId>> parents) {
  const std::map<StateId, Known> before = std::move(state_->states);
  State& state = *state_ = State{.batches = std::vector<Batch>(parents.size()), .random = state_->random};
  for (std::size_t number = 0; number < parents.size(); ++number) {
    for (const StateId id : parents[number]) {
      Known& parent = state.known(id);
      ++parent.unfinished;
      state.batches[number].parents.push_back(&parent);
    }
    state.set_owed(static_cast<std::int64_t>(number), true);
  }
  for (const auto& [id, old] : before) {
    const auto found = state.states.find(id);
    for (const net::Rank rank : old.holders) {
      if (found == state.states.end()) {
        state.runners[rank].spent.push_back(id);
      } else {
        state.change(found->second, [&] { found->second.holders.push_back(rank); });
        state.settle_on(rank, found->second);
      }
    }
  }
  // A holder leaves its popular parents for last: whoever takes one of those over gets many children for one transfer.
  for (auto& [rank, runner] : state.runners) {
    std::ranges::sort(runner.parents, {},
                      [](const Known* parent) { return std::pair(parent->owed.size(), parent->id); });
  }
}

std::optional<Placement::Assignment> Placement::next_for(net::Rank runner) {
  State& state = *state_;
  if (state.owed == 0) return std::nullopt;
  Runner& own = state.runners[runner];
  std::optional<std::int64_t> batch = state.local_batch(runner, own);
  if (!batch && !state.first_batches.empty()) batch = state.first_batch(own);
  if (!batch) batch = state.best_child(runner, state.states.at(state.by_pressure.rbegin()->second));
  state.set_owed(*batch, false);

  Assignment assignment{.batch = *batch};
  for (Known* parent : state.batches[*batch].parents) {
    assignment.parents.push_back({parent->id, state.holders_for(runner, *parent)});
    if (parent->is_at(runner)) continue;
    state.change(*parent, [&] { parent->fetchers.push_back(runner); });
    state.settle_on(runner, *parent);
  }
  for (; !own.spent.empty() && assignment.spent.size() < kMostSpent; own.spent.pop_back()) {
    assignment.spent.push_back(own.spent.back());
  }
  return assignment;
}

void Placement::take_back(std::int64_t batch) {
  if (state_->batches.at(batch).status != Batch::Status::out) return;
  state_->set_owed(batch, true);
  for (Known* parent : state_->batches[batch].parents) {
    for (const net::Rank rank : parent->holders) state_->runners[rank].parents.push_front(parent);
    for (const net::Rank rank : parent->fetchers) state_->runners[rank].parents.push_front(parent);
  }
}

void Placement::finish(std::int64_t batch) {
  Batch& finished = state_->batches.at(batch);
  if (finished.status == Batch::Status::finished) return;
  if (finished.status == Batch::Status::owed) state_->set_owed(batch, false);
  finished.status = Batch::Status::finished;
  for (Known* parent : finished.parents) {
    if (--parent->unfinished > 0) continue;
    for (const net::Rank rank : parent->holders) state_->runners[rank].spent.push_back(parent->id);
    for (const net::Rank rank : parent->fetchers) state_->runners[rank].spent.push_back(parent->id);
    parent->holders.clear();
    parent->fetchers.clear();
  }
}

std::size_t Placement::owed() const { return state_->owed; }

void Placement::learn(net::Rank runner, const StateStore::News& news) {
  for (const StateId id : news.lost) {
    if (const auto found = state_->states.find(id); found != state_->states.end()) state_->leave(runner, found->second);
  }
  for (const StateId id : news.gained) {
    Known& state = state_->known(id);
    if (has(state.holders, runner)) continue;
    if (!has(state.fetchers, runner)) state_->settle_on(runner, state);
    state_->change(state, [&] {
      std::erase(state.fetchers, runner);
      state.holders.push_back(runner);
    });
  }
}

void Placement::forget(net::Rank runner) {
  for (Known* state : state_->runners[runner].states) state_->leave(runner, *state);
  state_->runners.erase(runner);
}

}  // namespace fanfold::tasks
