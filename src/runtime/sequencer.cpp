#include "runtime/sequencer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "fanfold/trace.h"
#include "matrix/sparse/csr.h"

namespace fanfold::runtime {
namespace {

const trace::Name kWaitForTurn("wait for turn", FANFOLD_TRACE_WAITING);

std::int64_t bytes_of(const Value& value) {
  if (value.is(Kind::string)) return std::ssize(value.string());
  if (!value.is(Kind::matrix)) return 0;
  const Matrix& matrix = value.matrix();
  constexpr Index kSmallestMatrix = 256;
  return kSmallestMatrix + (Index{sizeof(double)} * (matrix.is_sparse() ? matrix.csr().entries() : matrix.size()));
}

}  // namespace

std::exception_ptr Sequencer::reset() {
  turn_.store(0, std::memory_order_relaxed);
  failed_at_.store(kNever, std::memory_order_relaxed);
  waiting_bytes_.store(0, std::memory_order_relaxed);
  finished_.clear();
  return std::exchange(error_, nullptr);
}

void Sequencer::record(Task task, Journal& journal, Deed deed) {
  if (has_turn(task)) {
    carry_out(journal);
    target_.carry_out(deed);
    return;
  }
  journal.bytes += Index{sizeof deed} + bytes_of(deed.what.value);
  journal.deeds.push_back(std::move(deed));
}

void Sequencer::catch_up(Task task, Journal& journal) {
  if (has_turn(task) || journal.bytes + waiting_bytes_.load(std::memory_order_relaxed) > kMostWaitingBytes)
    wait_for_turn(task, journal);
}

void Sequencer::wait_for_turn(Task task, Journal& journal) {
  if (!has_turn(task)) {
    const trace::Scope waiting(kWaitForTurn, task.begin);
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return has_turn(task) || failed_at_ < task.begin; });
    check_wanted(task);
  }
  carry_out(journal);
}

void Sequencer::check_wanted(Task task) const {
  if (!is_wanted(task)) fail<JobError>("an earlier iteration failed");
}

void Sequencer::stop_after(std::int64_t block) {
  const std::scoped_lock lock(mutex_);
  failed_at_ = std::min<std::int64_t>(failed_at_, block);
  changed_.notify_all();
}

void Sequencer::carry_out(Journal& journal) {
  journal.bytes = 0;
  try {
    for (Deed& deed : journal.deeds) target_.carry_out(deed);
  } catch (...) {
    journal.deeds.clear();
    throw;
  }
  journal.deeds.clear();
}

void Sequencer::finish(Task task, Journal& journal) {
  std::unique_lock lock(mutex_);
  if (!has_turn(task)) {
    if (journal.error) {
      failed_at_ = std::min<std::int64_t>(failed_at_, task.begin);
      changed_.notify_all();
    }
    waiting_bytes_ += journal.bytes;
    finished_.emplace(task.begin, Finished{task, std::exchange(journal, {})});
    return;
  }
  // The turn passes on through the tasks that have finished already, and this thread carries out their journals.
  while (true) {
    if (!journal.deeds.empty()) {
      lock.unlock();
      try {
        carry_out(journal);
      } catch (...) {
        journal.error = std::current_exception();
      }
      lock.lock();
    }
    if (journal.error) {
      error_ = std::exchange(journal.error, nullptr);
      failed_at_ = std::min<std::int64_t>(failed_at_, task.begin);
      break;
    }
    turn_.store(task.end, std::memory_order_release);
    auto next = finished_.extract(task.end);
    if (next.empty()) break;
    task = next.mapped().task;
    journal = std::move(next.mapped().journal);
    waiting_bytes_ -= journal.bytes;
  }
  changed_.notify_all();
}

}  // namespace fanfold::runtime
