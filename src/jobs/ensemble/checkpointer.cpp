#include "jobs/ensemble/checkpointer.h"

#include "fanfold/trace.h"

namespace fanfold::jobs {
namespace {

const trace::Name kCheckpoint("checkpoint");
const trace::Name kWaitForCheckpoint("wait for checkpoint", FANFOLD_TRACE_WAITING);
const trace::Name kWaitForCycle("wait for cycle", FANFOLD_TRACE_WAITING);

}  // namespace

Checkpointer::~Checkpointer() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Checkpointer::start() {
  const std::scoped_lock lock(mutex_);
  is_due_ = true;
  changed_.notify_all();
}

void Checkpointer::wait() {
  const trace::Scope waiting(kWaitForCheckpoint);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_due_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Checkpointer::work() {
  fanfold_trace_thread_role("root");
  for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
    kWaitForCycle.begin();
    changed_.wait(lock, [&] { return is_due_ || is_closed_; });
    kWaitForCycle.end();
    if (!is_due_) return;
    try {
      const trace::Scope saving(kCheckpoint, state_.estimates.cycles());
      folder_.save(state_);
    } catch (...) {
      failure_ = std::current_exception();
    }
    is_due_ = false;
  }
}

}  // namespace fanfold::jobs
