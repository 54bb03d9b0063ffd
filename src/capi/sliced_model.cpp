#include "capi/sliced_model.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "fanfold/trace.h"

namespace fanfold::capi {
namespace {

const trace::Name kWaitForMember("wait for member", FANFOLD_TRACE_WAITING);
const trace::Name kSlice("slice");
const trace::Name kLogWeight("log_weight");
const trace::Name kScatter("scatter state", 0, "bytes");
const trace::Name kGather("gather state", 0, "bytes");

// What a function fails to set is then refused, and is not left over from another member.
constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();

std::int64_t bytes_in(std::span<const double> values) { return static_cast<std::int64_t>(values.size_bytes()); }

}  // namespace

std::string& reason_of_failure() {
  thread_local std::string reason;
  return reason;
}

SlicedModel::SlicedModel(Team& team, const fanfold_model& model, std::int64_t slice_size, Team::Slices slices,
                         std::atomic<bool>& leaving)
    : team_(team),
      model_(model),
      slices_(std::move(slices)),
      leaving_(leaving),
      slice_(team.ranks() > 1 ? slice_size : 0),
      observation_(model.observation_size),
      summary_(model.summary_size) {}

void SlicedModel::lead(const jobs::RunnerPlace& place, std::string_view brief) {
  abandoned_ = place.abandoned;
  std::exception_ptr error;
  try {
    jobs::run_members(place, brief, *this);
  } catch (...) {
    error = std::current_exception();
  }
  Order release{Order::Kind::release};
  team_.broadcast_one(release);
  if (error) std::rethrow_exception(error);
}

void SlicedModel::follow() {
  fanfold_trace_thread_role("model");
  while (true) {
    Order order{};
    {
      const trace::Scope waiting(kWaitForMember);
      team_.broadcast_one(order);
    }
    if (order.kind == Order::Kind::release) return;
    // The leader has the same failure, and decides what comes next. If the team is broken, the next broadcast throws.
    Outcome::of_call([&] {
      const trace::Scope working(kSlice, order.turn.member);
      if (order.kind == Order::Kind::init) {
        init_slice(order.turn, {});
      } else {
        advance_slice(order.turn, {}, {});
      }
    });
  }
}

std::vector<double> SlicedModel::init(const jobs::Turn& turn) {
  std::vector<double> state(model_.state_size);
  init_slice(give(Order::Kind::init, turn), state);
  return state;
}

double SlicedModel::advance(const jobs::Turn& turn, std::span<const double> state, std::span<const double> observation,
                            std::span<double> next, std::vector<double>& summary) {
  require_size("state_size", model_.state_size, std::ssize(state), "ensemble's states", "value");
  require_size("observation_size", model_.observation_size, std::ssize(observation), "observations", "column");
  std::ranges::copy(observation, observation_.begin());
  const double weight = advance_slice(give(Order::Kind::advance, turn), state, next);
  summary = summary_;
  return weight;
}

fanfold_turn SlicedModel::give(Order::Kind kind, const jobs::Turn& turn) {
  failure_.raise();
  if (abandoned_ != nullptr && *abandoned_) throw JobError("the job has ended");
  Order order{kind, {turn.member, turn.cycle, turn.seed}};
  team_.broadcast_one(order);
  return order.turn;
}

void SlicedModel::require_size(const char* name, std::int64_t size, std::int64_t found, const char* owner,
                               const char* noun) {
  if (size == found) return;
  failure_ = {FANFOLD_ENSEMBLE_BAD_INPUT,
              text("the model's `{}` is {}, but the {} have {}", name, size, owner, counted(found, noun))};
  failure_.raise();
}

void SlicedModel::init_slice(const fanfold_turn& turn, std::span<double> whole) {
  const std::span<double> own = team_.ranks() > 1 ? slice_ : whole;
  std::ranges::fill(own, 0.0);
  call("init", turn, [&] { return model_.init(model_.context, &turn, own.data()); });
  gather(whole);
}

double SlicedModel::advance_slice(const fanfold_turn& turn, std::span<const double> state, std::span<double> next) {
  const std::span<double> own = team_.ranks() > 1 ? slice_ : next;
  if (team_.ranks() > 1) {
    const trace::Scope moving(kScatter, bytes_in(own));
    team_.broadcast(std::span(observation_));
    team_.scatter(state, slices_, own);
  } else {
    std::ranges::copy(state, own.begin());
  }
  call("step", turn, [&] { return model_.step(model_.context, &turn, own.data()); });
  double weight = kUnset;
  call("log_weight", turn, [&] {
    const trace::Scope weighing(kLogWeight, turn.member);
    return model_.log_weight(model_.context, &turn, own.data(), observation_.data(), &weight);
  });
  if (model_.summary != nullptr) {
    std::ranges::fill(summary_, kUnset);
    call("summary", turn, [&] { return model_.summary(model_.context, &turn, own.data(), summary_.data()); });
  }
  gather(next);
  return weight;
}

void SlicedModel::gather(std::span<double> whole) {
  if (team_.ranks() == 1) return;
  const trace::Scope moving(kGather, bytes_in(slice_));
  team_.gather(slice_, slices_, whole);
  if (std::ranges::count(team_.gather(std::int64_t{leaving_ ? 1 : 0}), 1) > 0) leaving_ = true;
}

// All ranks learn of a failure before the next function, whose own messages would wait for the rank that has failed.
void SlicedModel::call(const char* name, const fanfold_turn& turn, FunctionRef<int()> function) {
  std::string& reason = reason_of_failure();
  reason.clear();
  Outcome own = Outcome::of_call([&] {
    if (const int status = function()) throw JobError(reason.empty() ? text("it returned {}", status) : reason);
  });
  if (!own.is_done()) {
    own = {FANFOLD_ENSEMBLE_FAILED,
           text("`{}` failed for member {} in cycle {}: {}", name, turn.member, turn.cycle, own.message)};
  }
  failure_ = team_.agree_on(std::move(own));
  failure_.raise();
}

}  // namespace fanfold::capi
