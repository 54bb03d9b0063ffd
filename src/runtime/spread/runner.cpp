#include "runtime/spread/runner.h"

#include "base/error.h"
#include "fanfold/trace.h"
#include "net/channels.h"
#include "net/collectives.h"

namespace fanfold::runtime::spread {
namespace {

const trace::Name kWaitForTurn("wait for turn", FANFOLD_TRACE_WAITING);
const trace::Name kTakeValues("take loop's values");

constexpr std::int64_t kLeastWindow = 2 * net::Collectives::kPieceBytes;
// What a page costs the root beside its bytes.
constexpr std::int64_t kPageOverhead = 256;
// Of an elastic job, where nobody knows how many there will be.
constexpr int kLikelyRunners = 8;

}  // namespace

Runner::Runner(net::Transport& transport, std::int64_t slots, bool is_gang)
    : is_gang_(is_gang),
      is_root_of_gang_(is_gang && transport.rank() == kRoot),
      window_(std::max(kLeastWindow, Sequencer::kMostWaitingBytes / (is_gang ? transport.ranks() : kLikelyRunners))),
      tap_(transport, net::channels::kTasks, is_gang,
           {.hear = [this](net::Rank /*root*/, net::WireReader& in) { hear(in); },
            .tick =
                [this] {
                  for (Slot& slot : slots_) slot.journal.send_lines();
                },
            .lose_root =
                [this] {
                  const std::scoped_lock lock(mutex_);
                  set_bounds({Sequencer::kBeforeAll});
                }}) {
  while (std::ssize(slots_) < slots) slots_.emplace_back(*this);
}

Runner::Runner(net::Transport& transport, std::int64_t slots, Team& team) : Runner(transport, slots, true) {
  team_ = std::shared_ptr<Team>(std::shared_ptr<void>(), &team);  // which it does not own
  team.serve(is_root_of_gang_ ? nullptr : this, slots);
}

Runner::Runner(net::Transport& transport, std::int64_t slots, Opener opener) : Runner(transport, slots, false) {
  opener_ = std::move(opener);
}

void Runner::work(tasks::RunnerSetup setup) {
  setup.slots = static_cast<int>(slots_.size());
  const auto say_goodbye = [&] {
    if (is_gang_) tap_.tell(kRoot, net::WireWriter().put(ToRoot::goodbye).bytes());
  };
  try {
    tap_.tell(kRoot, net::WireWriter().put(ToRoot::hello).put<std::int64_t>(setup.slots).bytes());
    tasks::run_tasks(tap_, *this, setup);
  } catch (...) {
    say_goodbye();
    throw;
  }
  say_goodbye();
}

void Runner::run(const tasks::Task& task, int slot, tasks::Reply reply) {
  const auto order = net::WireReader(task.description, kRoot).get<Order>();
  Slot& own = slots_[slot];
  Outcome outcome{.has_yielded = 1};
  net::Buffer pages;
  if (begin(own, task.id, order)) {
    const Clock::time_point began = Clock::now();
    outcome.has_drawn = own.team->run_task(slot, order.task) ? 1 : 0;
    outcome.busy = (Clock::now() - began).count();
    pages = own.journal.take_last_pages();
    outcome.has_yielded = end(own) ? 1 : 0;
  }
  std::string result(net::WireWriter().put(outcome).bytes());
  if (outcome.has_yielded == 0) result += net::view_of(pages);
  reply.finish(std::move(result));
}

bool Runner::begin(Slot& slot, tasks::TaskId id, const Order& order) {
  const std::scoped_lock making(making_);
  std::unique_lock lock(mutex_);
  const auto matters = [&] { return order.loop == loop_ && order.task.begin <= bounds_.stop_after; };
  // An earlier run has changed some of the team's copy of the results, which this one must find as they were.
  if (matters() && begun_.contains(order.task.begin)) team_.reset();
  if (matters() && !team_) {
    begun_.clear();
    const TeamMaker make = make_team_;
    lock.unlock();
    const trace::Scope taking(kTakeValues);
    const std::shared_ptr<Team> made = make();
    made->serve(this, std::ssize(slots_));
    lock.lock();
    if (matters()) team_ = made;
  }
  if (!matters()) return false;
  if (order.task.begin < 0 || order.task.begin >= order.task.end || order.task.end > team_->blocks())
    net::malformed(kRoot);
  if (!is_gang_) begun_.insert(order.task.begin);
  slot.id = id;
  slot.task = order.task;
  slot.team = team_;
  slot.untaken_pages = 0;
  slot.answer.clear();
  slot.has_yielded = false;
  return true;
}

// The root of a gang hears of every task from its worker. Elsewhere, the error of one that was stopped is none.
bool Runner::end(Slot& slot) {
  const std::scoped_lock lock(mutex_);
  const std::shared_ptr<Team> team = std::exchange(slot.team, nullptr);
  slot.id = 0;
  return !is_root_of_gang_ && (slot.has_yielded || !team->sequencer().is_wanted(slot.task));
}

void Runner::hear(net::WireReader& in) {
  const auto kind = in.get<ToRunner>();
  const std::scoped_lock lock(mutex_);
  if (kind == ToRunner::loop) {
    in.require(!is_gang_);
    set_bounds({Sequencer::kBeforeAll});
    bounds_ = {};
    loop_ = in.get<std::uint64_t>();
    make_team_ = opener_(std::string(in.get_rest()));
  } else if (kind == ToRunner::bounds) {
    set_bounds(in.get<Bounds>());
  } else {
    in.require(kind == ToRunner::taken);
    const auto slot = std::ranges::find(slots_, in.get<tasks::TaskId>(), &Slot::id);
    untaken_bytes_ -= kPageOverhead + in.get<std::int64_t>();
    if (slot != slots_.end()) {
      --slot->untaken_pages;
      if (in.left() > 0) slot->answer = in.get_rest();
    }
    changed_.notify_all();
  }
}

void Runner::set_bounds(Bounds bounds) {
  bounds_ = bounds;
  for (const Slot& slot : slots_) {
    if (slot.team) slot.team->sequencer().stop_after(bounds.stop_after);
  }
  if (bounds.stop_after == Sequencer::kBeforeAll && !is_gang_) {
    team_.reset();
    make_team_ = nullptr;
  }
  changed_.notify_all();
}

void Runner::Slot::send(Page page, std::string_view bytes) {
  net::WireWriter heading;
  {
    const std::scoped_lock lock(runner.mutex_);
    ++untaken_pages;
    runner.untaken_bytes_ += kPageOverhead + std::ssize(bytes);
    heading.put(ToRoot::page).put(id).put(page).put<std::uint64_t>(bytes.size());
  }
  runner.tap_.tell(kRoot, heading.bytes(), bytes);
}

void Runner::Slot::wait_for_room() {
  if (runner.untaken_bytes_.load(std::memory_order_relaxed) <= runner.window_) return;
  std::unique_lock lock(runner.mutex_);
  wait_for_root(lock, true);
}

std::string Runner::Slot::wait_for_answer() {
  std::unique_lock lock(runner.mutex_);
  wait_for_root(lock, false);
  if (!answer.empty()) return std::exchange(answer, {});
  has_yielded = true;
  fail<JobError>("another runner has finished this task");
}

void Runner::Slot::wait_for_root(std::unique_lock<std::mutex>& lock, bool room_will_do) {
  const auto may_go_on = [&] {
    return untaken_pages == 0 || (room_will_do && runner.untaken_bytes_ <= runner.window_);
  };
  if (may_go_on()) return;
  const trace::Scope waiting(kWaitForTurn, task.begin);
  runner.changed_.wait(lock, [&] {
    return may_go_on() || !team->sequencer().is_wanted(task) || task.begin > runner.bounds_.yield_after;
  });
  if (may_go_on()) return;
  has_yielded = true;
  fail<JobError>("an earlier task has failed, or must run again first");
}

}  // namespace fanfold::runtime::spread
