#include "trace/record/recording.h"

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <memory>
#include <mutex>
#include <system_error>

#include "fanfold/trace.h"
#include "trace/record/events.h"
#include "trace/record/names.h"
#include "trace/record/saver.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

// Holds off signals too: a handler that called exit() or fork() would wait for its own thread.
class Lock {
 public:
  void lock() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    mutex_.lock();
    signals_ = before;
  }

  void unlock() {
    const sigset_t before = signals_;
    mutex_.unlock();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

 private:
  std::mutex mutex_;
  sigset_t signals_{};
};

struct Recorder {
  Lock lock;
  Names names;
  std::unique_ptr<Saver> saver;
  Saver* parents_saver = nullptr;  // in the child of a fork its thread is gone, and may have held its mutex

  TraceFile* switch_off() {
    TraceFile* file = current_file();
    send_events_to(nullptr);
    names.write_to(nullptr);
    return file;
  }

  void stop(int exit_status) {
    if (current_file() == nullptr) return;
    saver.reset();
    switch_off()->end(exit_status);
  }

  void stop_in_child() {
    forget_thread_id();
    if (current_file() == nullptr) return;
    parents_saver = saver.release();
    switch_off()->release_in_child();
  }
};

// Made on first use and never destroyed, for the sake of other files' static constructors and destructors.
Recorder& recorder() {
  static Recorder* const only = [] {
    auto* made = new Recorder;
    pthread_atfork([] { recorder().lock.lock(); }, [] { recorder().lock.unlock(); },
                   [] {
                     recorder().stop_in_child();
                     recorder().lock.unlock();
                   });
    return made;
  }();
  return *only;
}

std::uint32_t define(const char* text, unsigned flags, const char* unit) noexcept {
  if (text == nullptr) return Names::kUnnamed;
  try {
    const std::scoped_lock lock(recorder().lock);
    return recorder().names.define(text, flags, unit != nullptr ? unit : "");
  } catch (const std::exception& error) {
    warn({"cannot define a name: ", error.what()});
    return Names::kUnnamed;
  }
}

}  // namespace

void start(const Settings& settings) {
  if (settings.folder.empty()) return;
  if (!settings.refusal.empty()) throw std::runtime_error(settings.refusal);
  Recorder& self = recorder();
  const std::scoped_lock lock(self.lock);
  self.stop(0);
  TraceFile* file = nullptr;
  try {
    file = TraceFile::create(settings);
  } catch (const std::system_error& error) {
    const int cause = error.code().value();
    if (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) throw;
    warn({error.what()});
    return;
  }
  self.names.write_to(file);
  self.saver = std::make_unique<Saver>(*file, settings);
  send_events_to(file);
}

void stop(int exit_status) {
  if (current_file() == nullptr) return;
  const std::scoped_lock lock(recorder().lock);
  recorder().stop(exit_status);
}

void rename(const char* role, int rank) noexcept {
  try {
    const std::scoped_lock lock(recorder().lock);
    if (TraceFile* file = current_file()) file->rename(role, rank);
  } catch (const std::exception& error) {
    warn({error.what()});
  }
}

void set_clock_offset(std::int64_t nanoseconds) {
  if (TraceFile* file = current_file()) file->set_clock_offset(nanoseconds);
}

}  // namespace fanfold::trace

fanfold_trace_name fanfold_trace_define(const char* text, unsigned flags, const char* unit) {
  return fanfold::trace::define(text, flags & (FANFOLD_TRACE_WAITING | FANFOLD_TRACE_MATCHED), unit);
}

void fanfold_trace_thread_role(const char* role) {
  using namespace fanfold::trace;
  set_thread_role(define(role, format::kRoleFlag, nullptr));
}

void fanfold_trace_sync() {
  const int before = errno;
  if (fanfold::trace::TraceFile* file = fanfold::trace::current_file()) file->sync();
  errno = before;
}
