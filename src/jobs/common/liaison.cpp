#include "jobs/common/liaison.h"

#include <utility>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/memory.h"
#include "fanfold/trace.h"
#include "net/channels.h"

namespace fanfold::jobs {

using namespace std::chrono_literals;
using Clock = net::Deadline::clock;

Liaison::Liaison(const JobRank& rank, Progress& progress, TakeNote take_note)
    : rank_(rank), progress_(progress), take_note_(std::move(take_note)), counts_(rank.all.ranks()) {
  if (rank.all.ranks() == 1) return;
  listener_ = std::thread([this, &control = job_control()] {
    const ControlScope scope(control);
    fanfold_trace_thread_role("liaison");
    while (!ending_) {
      try {
        listen();
      } catch (const std::exception& error) {
        stop_for(error);
      }
    }
  });
}

Liaison::~Liaison() {
  if (!listener_.joinable()) return;
  // What this rank printed or finished before it failed should still arrive.
  if (std::uncaught_exceptions() > 0) wait_for_root(Clock::now() + 3s);
  ending_ = true;
  send(rank_.all.rank(), Kind::wake);
  listener_.join();
}

void Liaison::send(net::Rank to, Kind kind, std::string_view bytes) {
  rank_.all.transport().send(to, net::channels::kReports, net::WireWriter().put(kind).put_raw(bytes).take());
}

void Liaison::send_in_bounds(Kind kind, std::string_view bytes) {
  constexpr std::size_t kMessageCost = 256;
  send(0, kind, bytes);
  unflushed_ += bytes.size() + kMessageCost;
  if (unflushed_ > kMiB) wait_for_root();
}

void Liaison::print_line(std::string_view line) {
  if (rank_.is_root()) return progress_.print_line(line);
  send_in_bounds(Kind::line, line);
}

void Liaison::send_note(std::string_view note) { send_in_bounds(Kind::note, note); }

void Liaison::wait_for_root(std::optional<net::Deadline> deadline) {
  if (rank_.is_root()) return;
  std::unique_lock lock(mutex_);
  unflushed_ = 0;
  const std::uint64_t turn = ++flushes_asked_;
  send(0, Kind::flush);
  const auto is_over = [&] { return flushes_done_ >= turn || failure_; };
  if (deadline) {
    changed_.wait_until(lock, *deadline, is_over);
  } else {
    changed_.wait(lock, is_over);
  }
}

void Liaison::flush() {
  wait_for_root();
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Liaison::throw_if_stopped() {
  throw_if_cancelled();
  if (!stopped_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  fail<JobError>("cancelled");
}

void Liaison::listen() {
  const std::optional<net::Event> event = rank_.all.transport().receive(net::channels::kReports, Clock::now() + 100ms);
  if (event) handle(*event);
  if (rank_.failed && !stopped_) fail<JobError>("another rank has failed");
  if (event || rank_.is_root()) return;
  const Progress::Count count = progress_.count();
  if (std::exchange(counts_[rank_.all.rank()], count) == count || count.rows == 0) return;
  send(0, Kind::progress, net::WireWriter().put(count).bytes());
}

void Liaison::handle(const net::Event& event) {
  if (event.kind == net::Event::Kind::lost) fail<JobError>("rank {} was lost: {}", event.peer, event.cause);
  net::WireReader reader(event);
  const auto kind = reader.get<Kind>();
  if (kind == Kind::wake) return;
  reader.require(kind < Kind::wake && (kind <= Kind::flush) == rank_.is_root());
  if (kind == Kind::line) progress_.print_line(reader.get_rest());
  if (kind == Kind::note) take_note_(reader);
  if (kind == Kind::flush) send(event.peer, Kind::flushed);
  if (kind == Kind::stop) throw JobError(std::string(reader.get_rest()));
  if (kind == Kind::progress) {
    counts_[event.peer] = reader.get<Progress::Count>();
    reader.require(counts_[event.peer].rows >= 0);
    progress_.show_others(counts_);
  }
  if (kind == Kind::flushed) {
    const std::scoped_lock lock(mutex_);
    ++flushes_done_;
    changed_.notify_all();
  }
}

// Rank 0 may have nothing left to do but wait for the others, so they must hear of it too.
void Liaison::stop_for(const std::exception& error) {
  const std::scoped_lock lock(mutex_);
  if (failure_) return;
  failure_ = std::current_exception();
  stopped_ = true;
  changed_.notify_all();
  if (!rank_.is_root() || rank_.failed) return;
  for (net::Rank to = 1; to < rank_.all.ranks(); ++to) send(to, Kind::stop, error.what());
}

}  // namespace fanfold::jobs
