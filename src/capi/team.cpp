#include "capi/team.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "base/error.h"
#include "base/printable.h"

namespace fanfold::capi {

Outcome Outcome::of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& thrown) {
    return {FANFOLD_ENSEMBLE_BAD_INPUT, printable_message(thrown.what())};
  } catch (const std::bad_alloc&) {
    return {FANFOLD_ENSEMBLE_FAILED, "out of memory"};
  } catch (const std::exception& thrown) {
    return {FANFOLD_ENSEMBLE_FAILED, printable_message(thrown.what())};
  } catch (...) {
    return {FANFOLD_ENSEMBLE_FAILED, "an exception that is no std::exception"};
  }
}

Outcome Outcome::of_call(FunctionRef<void()> work) {
  try {
    work();
    return {};
  } catch (...) {
    return of(std::current_exception());
  }
}

void Outcome::raise() const {
  if (status == FANFOLD_ENSEMBLE_BAD_INPUT) throw InputError(message);
  if (!is_done()) throw JobError(message);
}

Team::Team(const fanfold_team* team) : team_(team != nullptr ? *team : fanfold_team{.ranks = 1}) {
  if (rank() < 0 || rank() >= ranks()) fail<InputError>("a team of {} ranks has no rank {}", ranks(), rank());
  if (ranks() == 1) return;
  if (team_.broadcast == nullptr) fail<InputError>("the team's `broadcast` is null");
  if (team_.scatter == nullptr) fail<InputError>("the team's `scatter` is null");
  if (team_.gather == nullptr) fail<InputError>("the team's `gather` is null");
}

template <class Function, class... Arguments>
void Team::call(const char* name, Function function, Arguments... arguments) {
  if (!broken_.empty()) throw JobError(broken_);
  try {
    if (const int status = function(team_.context, arguments...)) fail<JobError>("it returned {}", status);
  } catch (...) {
    broken_ =
        text("the team's `{}` failed on its rank {}: {}", name, rank(), Outcome::of(std::current_exception()).message);
    throw JobError(broken_);
  }
}

void Team::broadcast_words(void* words, std::size_t count) {
  if (ranks() > 1 && count > 0) call("broadcast", team_.broadcast, words, static_cast<std::int64_t>(count));
}

void Team::broadcast_text(std::string& text) {
  std::uint64_t size = text.size();
  broadcast_one(size);
  std::vector<std::uint64_t> words((size / kWord) + 1);
  if (is_leader()) std::memcpy(words.data(), text.data(), size);
  broadcast(std::span(words));
  text.assign(reinterpret_cast<const char*>(words.data()), size);
}

void Team::gather_evenly(const void* own, std::size_t count, void* all) {
  if (ranks() == 1) {
    std::memcpy(all, own, count * kWord);
    return;
  }
  const auto each = static_cast<std::int64_t>(count);
  Slices even;
  for (std::int64_t i = 0; is_leader() && i < ranks(); ++i) {
    even.counts.push_back(each);
    even.starts.push_back(i * each);
  }
  call("gather", team_.gather, own, each, all, even.counts.data(), even.starts.data());
}

void Team::scatter(std::span<const double> whole, const Slices& slices, std::span<double> own) {
  call("scatter", team_.scatter, whole.data(), slices.counts.data(), slices.starts.data(), own.data(), std::ssize(own));
}

void Team::gather(std::span<const double> own, const Slices& slices, std::span<double> whole) {
  call("gather", team_.gather, own.data(), std::ssize(own), whole.data(), slices.counts.data(), slices.starts.data());
}

Outcome Team::agree_on(Outcome own) {
  if (ranks() == 1) return own;
  const std::vector<std::int64_t> statuses = gather(own.status);
  const auto failed = std::ranges::find_if(statuses, [](auto status) { return status != FANFOLD_ENSEMBLE_DONE; });
  Outcome agreed{failed == statuses.end() ? std::int64_t{FANFOLD_ENSEMBLE_DONE} : *failed};
  broadcast_one(agreed.status);
  if (agreed.is_done()) return agreed;

  std::array<char, 1024> message{};
  own.message.copy(message.data(), message.size() - 1);
  const auto messages = gather(message);
  const auto culprit = failed - statuses.begin();
  if (is_leader())
    agreed.message = text("{}\n  on rank {} of the runner's {}", messages[culprit].data(), culprit, ranks());
  broadcast_text(agreed.message);
  return agreed;
}

void Team::raise_leaders(Outcome outcome) {
  broadcast_one(outcome.status);
  if (!outcome.is_done()) broadcast_text(outcome.message);
  outcome.raise();
}

}  // namespace fanfold::capi
