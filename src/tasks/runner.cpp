#include "tasks/runner.h"

#include <cmath>
#include <thread>

#include "base/error.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "net/channels.h"
#include "tasks/queue/desk.h"

namespace fanfold::tasks {
namespace {

using namespace std::chrono_literals;

// The flag that asks a runner to leave is set by a signal handler, which can wake nobody.
constexpr auto kTick = 50ms;
// How long a runner that has left waits to hear that its last results have arrived.
constexpr auto kFarewell = 2s;

// Lets a task end only once. It shares the desk, since the worker may keep it for longer than the runner lasts.
class Ticket {
 public:
  Ticket(std::shared_ptr<Desk> desk, TaskId task) : desk_(std::move(desk)), task_(task) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() {
    if (!is_used_) fail(std::make_exception_ptr(InternalError("a task ended without a result")));
  }

  void finish(std::string_view result) {
    // A slot that is about to poll saves a message by sending both together.
    if (!is_used_.exchange(true)) desk_->report_result(task_, result, running_here != this);
  }
  void fail(const std::exception_ptr& error) {
    if (!is_used_.exchange(true)) desk_->report_failure(task_, error);
  }

  static inline thread_local const Ticket* running_here = nullptr;

 private:
  std::shared_ptr<Desk> desk_;
  TaskId task_;
  std::atomic<bool> is_used_ = false;
};

void work_in_slot(const std::shared_ptr<Desk>& desk, Worker& worker, int slot) {
  while (const std::optional<Task> task = desk->next_task(slot)) {
    const auto ticket = std::make_shared<Ticket>(desk, task->id);
    Ticket::running_here = ticket.get();
    try {
      worker.run(*task, slot,
                 {[ticket](const std::string& result) { ticket->finish(result); },
                  [ticket](const std::exception_ptr& error) { ticket->fail(error); }});
    } catch (...) {
      ticket->fail(std::current_exception());
    }
    Ticket::running_here = nullptr;
  }
}

// Passes what the root says to the desk and the worker.
class Listener {
 public:
  Listener(net::Transport& transport, Desk& desk, Worker& worker)
      : transport_(transport), desk_(desk), worker_(worker) {}

  void listen(const std::atomic<bool>* leaving, const std::atomic<bool>& slots_failed) {
    for (Time next_tick; !slots_failed;) {
      const bool is_leaving = leaving != nullptr && *leaving;
      if (const Time now = Clock::now(); is_leaving || now >= next_tick) {
        next_tick = now + kTick;
        give_up(desk_.tidy(is_leaving));
      }
      if (is_leaving && desk_.leave_if_done()) {
        await_farewell();
        return;
      }
      desk_.flush();
      const std::optional<net::Event> event = transport_.receive(net::channels::kTaskReplies, next_tick);
      if (!event || event->peer != 0) continue;
      if (event->kind == net::Event::Kind::lost) fail<JobError>("the job's root was lost: {}", event->cause);
      if (!read(*event)) return;
    }
  }

  void give_up(const std::vector<Task>& tasks) {
    for (const Task& task : tasks) worker_.give_up(task);
  }

 private:
  // False for a dismissal.
  bool read(const net::Event& event) {
    net::WireReader reader(event);
    while (reader.left() > 0) {
      const auto answer = reader.get<Answer>();
      if (answer == Answer::task || answer == Answer::empty) {
        read_arrival(reader, answer == Answer::task);
        continue;
      }
      desk_.accept(arrivals_);
      if (answer == Answer::dismissal) return false;
      reader.require(answer == Answer::start || answer == Answer::revoke);
      const auto task = reader.get<TaskId>();
      if (answer == Answer::start) desk_.allow_start(task);
      if (answer == Answer::revoke) give_up(desk_.revoke(task));
    }
    desk_.accept(arrivals_);
    return true;
  }

  void read_arrival(net::WireReader& reader, bool has_task) {
    Desk::Arrival& arrival = arrivals_.emplace_back(PollReport{.has_task = has_task, .parked = reader.get<double>()});
    reader.require(std::isfinite(arrival.report.parked));
    if (!has_task) return;
    arrival.report.backlog = reader.get<std::uint64_t>();
    arrival.task.id = reader.get<TaskId>();
    arrival.caution = reader.get<Caution>();
    reader.require(arrival.caution <= Caution::alone);
    arrival.task.description = reader.get_text();
    worker_.expect(arrival.task);
  }

  void await_farewell() {
    const Time deadline = Clock::now() + kFarewell;
    while (const auto event = transport_.receive(net::channels::kTaskReplies, deadline)) {
      if (event->peer == 0 && (event->kind == net::Event::Kind::lost || !read(*event))) return;
    }
  }

  net::Transport& transport_;
  Desk& desk_;
  Worker& worker_;
  std::vector<Desk::Arrival> arrivals_;
};

}  // namespace

void run_tasks(net::Transport& transport, Worker& worker, const RunnerSetup& setup) {
  if (setup.slots < 1 || setup.ahead < 0) bug("a runner has no slot");
  const auto desk = std::make_shared<Desk>(transport, setup);
  Listener listener(transport, *desk, worker);
  std::atomic<bool> slots_failed = false;
  std::exception_ptr listener_error;
  std::vector<Task> unstarted;
  std::jthread listening([&] {
    fanfold_trace_thread_role("service");
    try {
      listener.listen(setup.leaving, slots_failed);
    } catch (...) {
      listener_error = std::current_exception();
    }
    unstarted = desk->close();
  });
  const auto work = [&](int slot) {
    try {
      if (!setup.in_pool) fanfold_trace_thread_role("model");
      work_in_slot(desk, worker, slot);
    } catch (...) {
      slots_failed = true;
      throw;
    }
  };
  try {
    if (setup.slots == 1) {
      work(0);
    } else if (setup.in_pool) {
      parallel_for(setup.slots, [&](std::int64_t slot) { work(static_cast<int>(slot)); });
    } else {
      run_side_by_side(setup.slots, work);
    }
  } catch (...) {
    slots_failed = true;
    throw;
  }
  listening.join();
  listener.give_up(unstarted);
  if (listener_error) std::rethrow_exception(listener_error);
}

}  // namespace fanfold::tasks
