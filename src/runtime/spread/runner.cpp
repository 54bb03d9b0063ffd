#include "runtime/spread/runner.h"

#include "fanfold/trace.h"
#include "net/channels.h"
#include "net/collectives.h"
#include "runtime/spread/error_wire.h"

namespace fanfold::runtime::spread {
namespace {

const trace::Name kWaitForTask("wait for task", FANFOLD_TRACE_WAITING);
const trace::Name kWaitForTurn("wait for turn", FANFOLD_TRACE_WAITING);

// Asking ahead hides the round trip, but would let a task sit behind a long one while other ranks are idle.
constexpr auto kBriefTask = std::chrono::milliseconds(5);
constexpr std::size_t kMessageBytes = net::Collectives::kPieceBytes;
constexpr std::int64_t kLeastWindow = 2 * kMessageBytes;
// What a page costs the root beside its bytes.
constexpr std::int64_t kPageOverhead = 256;

}  // namespace

Runner::Runner(net::Transport& transport, Sequencer& sequencer, std::int64_t workers)
    : transport_(transport),
      sequencer_(sequencer),
      window_(std::max(kLeastWindow, Sequencer::kMostWaitingBytes / transport.ranks())),
      asked_(workers) {
  while (std::ssize(journals_) < workers) journals_.emplace_back(*this);
  listener_.emplace(transport, net::channels::kTaskReplies,
                    Listener::Duties{[this](const net::Event& event) { return handle(event); },
                                     [this] { stop_after(Sequencer::kBeforeAll); }, [this] { tick(); }});
}

std::optional<Task> Runner::next(Task previous, Clock::duration took) {
  std::unique_lock lock(mutex_);
  const bool has_run = previous.end > previous.begin;
  if (has_run) wait_for_root(lock, previous, true);
  const std::int64_t ahead = has_run && took < kBriefTask ? std::ssize(journals_) : 0;
  if (const std::int64_t more = ++waiting_ + ahead - std::ssize(tasks_) - asked_; more > 0 && !has_all_tasks_) {
    asked_ += more;
    transport_.send(kRoot, net::channels::kTasks, net::WireWriter().put(ToRoot::want).put(more).take());
  }
  if (tasks_.empty()) {
    const trace::Scope waiting(kWaitForTask);
    changed_.wait(lock, [&] { return !tasks_.empty() || has_all_tasks_; });
  }
  --waiting_;
  if (tasks_.empty() || !sequencer_.is_wanted(tasks_.front())) return std::nullopt;
  const Task task = tasks_.front();
  tasks_.pop_front();
  return task;
}

void Runner::leave() {
  transport_.send(kRoot, net::channels::kTasks, net::WireWriter().put(ToRoot::leave).take());
  if (listener_) listener_->wait();
}

void Runner::send(Task task, Page page, std::string_view bytes) {
  {
    const std::scoped_lock lock(mutex_);
    ++untaken_pages_[task.begin];
    untaken_bytes_ += kPageOverhead + std::ssize(bytes);
  }
  const std::scoped_lock lock(sending_);
  for (; bytes.size() > kMessageBytes; bytes.remove_prefix(kMessageBytes)) {
    transport_.send(kRoot, net::channels::kTasks,
                    net::WireWriter().put(ToRoot::page_part).put_raw(bytes.substr(0, kMessageBytes)).take());
  }
  transport_.send(kRoot, net::channels::kTasks,
                  net::WireWriter().put(ToRoot::page).put(task.begin).put(page).put_raw(bytes).take());
}

void Runner::wait_for_room(Task task) {
  if (untaken_bytes_.load(std::memory_order_relaxed) <= window_) return;
  std::unique_lock lock(mutex_);
  wait_for_root(lock, task, true);
  sequencer_.check_wanted(task);
}

void Runner::wait_until_taken(Task task) {
  std::unique_lock lock(mutex_);
  wait_for_root(lock, task, false);
  sequencer_.check_wanted(task);
  if (auto failed = failed_writes_.extract(task.begin)) std::rethrow_exception(failed.mapped());
}

void Runner::wait_for_root(std::unique_lock<std::mutex>& lock, Task task, bool room_will_do) {
  const auto may_go_on = [&] {
    return (room_will_do && untaken_bytes_ <= window_) || !untaken_pages_.contains(task.begin) ||
           !sequencer_.is_wanted(task);
  };
  if (may_go_on()) return;
  const trace::Scope waiting(kWaitForTurn, task.begin);
  changed_.wait(lock, may_go_on);
}

void Runner::stop_after(std::int64_t block) {
  const std::scoped_lock lock(mutex_);
  sequencer_.stop_after(block);
  has_all_tasks_ = has_all_tasks_ || block == Sequencer::kBeforeAll;
  changed_.notify_all();
}

void Runner::tick() {
  std::ranges::for_each(journals_, &RemoteJournal::send_lines);
  // A worker that breaks down tells only the sequencer.
  if (sequencer_.failed_at() == Sequencer::kBeforeAll) stop_after(Sequencer::kBeforeAll);
}

bool Runner::handle(const net::Event& event) {
  net::WireReader in(event);
  in.require(event.peer == kRoot);
  const auto kind = in.get<ToRunner>();
  if (kind == ToRunner::farewell) return false;
  if (kind == ToRunner::stop) {
    stop_after(in.get<std::int64_t>());
    return true;
  }
  const std::scoped_lock lock(mutex_);
  if (kind == ToRunner::task) {
    const auto task = in.get<Task>();
    in.require(asked_-- > 0 && task.begin >= 0 && task.begin < task.end);
    tasks_.push_back(task);
  } else if (kind == ToRunner::taken) {
    const auto pages = untaken_pages_.find(in.get<std::int64_t>());
    in.require(pages != untaken_pages_.end());
    untaken_bytes_ -= kPageOverhead + in.get<std::int64_t>();
    if (std::exception_ptr error = get_error(in)) failed_writes_[pages->first] = std::move(error);
    if (--pages->second == 0) untaken_pages_.erase(pages);
  } else {
    in.require(kind == ToRunner::no_more);
    has_all_tasks_ = true;
  }
  changed_.notify_all();
  return true;
}

}  // namespace fanfold::runtime::spread
