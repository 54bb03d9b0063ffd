#include "tasks/queue/desk.h"

#include <algorithm>

#include "fanfold/trace.h"
#include "net/channels.h"
#include "net/gang/failure.h"

namespace fanfold::tasks {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{16} << 20;
constexpr double kHeartbeatSeconds = 1;
// A task that has waited for less is not worth sending back.
constexpr double kBriefWait = 0.02;
constexpr int kPollNumberBits = 40;

const trace::Name kRequestWait("request wait", FANFOLD_TRACE_MATCHED);
const trace::Name kWaitForTask("wait for task", FANFOLD_TRACE_WAITING);

std::uint16_t narrowed(int count) { return static_cast<std::uint16_t>(std::clamp(count, 0, UINT16_MAX)); }

}  // namespace

Desk::Desk(net::Transport& transport, const RunnerSetup& setup)
    : rank_(transport.rank()),
      outbox_(transport, 0, net::channels::kTasks),
      busy_since_(setup.slots),
      pollers_(setup.pollers, setup.slots, setup.ahead, [this](const ScalingRound& /*round*/) { flush(); }) {
  outbox_.add(Request::hello).put(narrowed(setup.slots)).put(narrowed(setup.ahead));
}

// Runners in one process share a trace.
std::int64_t Desk::traced(std::int64_t poll) const { return (std::int64_t{rank_} << kPollNumberBits) + poll; }

double Desk::seconds_all_busy(Time now) const {
  if (running_ < std::ssize(busy_since_)) return 0;
  return seconds_between(std::ranges::max(busy_since_).value_or(now), now);
}

void Desk::accept(std::vector<Arrival>& arrivals) {
  if (arrivals.empty()) return;
  const std::scoped_lock lock(mutex_);
  const Time now = Clock::now();
  for (Arrival& arrival : arrivals) {
    if (polls_.empty()) malformed(0);
    arrival.report.elapsed = seconds_between(polls_.front(), now);
    polls_.pop_front();
    kRequestWait.end(traced(polls_ended_++));
    pollers_.end_poll(arrival.report);
    if (arrival.report.has_task) waiting_.push_back({std::move(arrival.task), arrival.caution, now});
  }
  arrivals.clear();
}

void Desk::allow_start(TaskId task) {
  const std::scoped_lock lock(mutex_);
  if (!waiting_.empty() && waiting_.front().task.id == task && waiting_.front().has_asked) {
    waiting_.front().may_start = true;
  }
}

std::vector<Task> Desk::revoke(TaskId task) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(waiting_, task, [](const Waiting& each) { return each.task.id; });
  if (found == waiting_.end()) return {};
  std::rotate(found, found + 1, waiting_.end());
  std::vector<Task> given_back;
  give_back_last(given_back);
  return given_back;
}

void Desk::give_back_last(std::vector<Task>& given_back) {
  outbox_.add(Request::give_back).put(waiting_.back().task.id);
  given_back.push_back(std::move(waiting_.back().task));
  waiting_.pop_back();
}

std::vector<Task> Desk::tidy(bool is_leaving) {
  const std::scoped_lock lock(mutex_);
  const Time now = Clock::now();
  if (is_leaving && !std::exchange(is_leaving_, true)) outbox_.add(Request::leaving);
  const int room = pollers_.room(seconds_all_busy(now));
  const auto has_too_many = [&] {
    return std::ssize(waiting_) + running_ > room && seconds_between(waiting_.front().since, now) > kBriefWait;
  };
  std::vector<Task> given_back;
  while (!waiting_.empty() && (is_leaving_ || has_too_many())) give_back_last(given_back);
  if (seconds_between(last_heartbeat_, now) >= kHeartbeatSeconds) {
    last_heartbeat_ = now;
    if (unreported_ > 0 || !waiting_.empty()) outbox_.add(Request::heartbeat);
  }
  return given_back;
}

bool Desk::leave_if_done() {
  const std::scoped_lock lock(mutex_);
  if (!is_leaving_ || unreported_ > 0) return false;
  outbox_.add(Request::left);
  outbox_.send();
  is_closed_ = true;
  return true;
}

void Desk::flush() {
  std::unique_lock lock(mutex_);
  poll_and_send();
  const bool has_work = !waiting_.empty();
  lock.unlock();
  if (has_work) changed_.notify_one();
}

void Desk::poll_and_send() {
  if (is_closed_) return;
  const int held = static_cast<int>(waiting_.size()) + running_;
  const Time now = Clock::now();
  if (const int polls = is_leaving_ ? 0 : pollers_.begin_polls(held, seconds_all_busy(now)); polls > 0) {
    outbox_.add(Request::polls).put<std::uint32_t>(polls);
    for (int poll = 0; poll < polls; ++poll) {
      kRequestWait.begin(traced(polls_ended_ + std::ssize(polls_)));
      polls_.push_back(now);
    }
  }
  outbox_.send();
}

std::vector<Task> Desk::close() {
  pollers_.stop();
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
  for (; !polls_.empty(); polls_.pop_front()) kRequestWait.end(traced(polls_ended_++));
  std::vector<Task> unstarted;
  for (; !waiting_.empty(); waiting_.pop_front()) unstarted.push_back(std::move(waiting_.front().task));
  return unstarted;
}

bool Desk::can_start_next() {
  // A task whose result is still to come may yet do harm, and could be blamed for another's.
  const bool is_quiet = running_ == 0 && unreported_ == 0;
  if (is_quiet) runs_alone_ = false;
  if (waiting_.empty() || runs_alone_ || is_leaving_) return false;
  Waiting& next = waiting_.front();
  if (next.caution == Caution::none) return true;
  if (next.caution == Caution::alone && !is_quiet) return false;
  if (!std::exchange(next.has_asked, true)) outbox_.add(Request::may_start).put(next.task.id);
  return next.may_start;
}

std::optional<Task> Desk::next_task(int slot) {
  std::unique_lock lock(mutex_);
  std::optional<Time>& since = busy_since_[slot];
  if (since) {
    pollers_.record_task(seconds_between(*since, Clock::now()));
    since.reset();
    --running_;
  }
  const auto is_over = [&] {
    const bool can_start = !is_closed_ && can_start_next();
    poll_and_send();
    return can_start || is_closed_;
  };
  if (!is_over()) {
    const trace::Scope idle(kWaitForTask);
    do changed_.wait(lock);
    while (!is_over());
  }
  if (is_closed_) return std::nullopt;
  Task task = std::move(waiting_.front().task);
  runs_alone_ = waiting_.front().caution == Caution::alone;
  waiting_.pop_front();
  since = Clock::now();
  ++running_;
  ++unreported_;
  if (!waiting_.empty()) changed_.notify_one();
  return task;
}

void Desk::report_result(TaskId task, std::string_view result, bool send_now) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  for (; result.size() > kPieceBytes; result.remove_prefix(kPieceBytes)) {
    outbox_.add(Request::piece).put_text(result.substr(0, kPieceBytes));
  }
  outbox_.add(Request::result).put(task).put_text(result);
  after_report(send_now);
}

void Desk::report_failure(TaskId task, const std::exception_ptr& error) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  net::Failure::of(error, rank_).write(outbox_.add(Request::failure).put(task));
  after_report(true);
}

void Desk::after_report(bool send_now) {
  --unreported_;
  if (!send_now) return;
  outbox_.send();
  if (unreported_ == 0 && !waiting_.empty()) changed_.notify_one();
}

}  // namespace fanfold::tasks
