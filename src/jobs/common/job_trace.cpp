#include "jobs/common/job_trace.h"

#include <atomic>
#include <cmath>
#include <filesystem>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "fanfold/trace.h"
#include "jobs/common/recording.h"
#include "trace/record/folder.h"
#include "trace/record/recording.h"
#include "trace/record/system.h"

namespace fanfold::jobs {
namespace {

const trace::Name kParallelWork("parallel work");
const trace::Name kIdle("idle", FANFOLD_TRACE_WAITING);

std::atomic<int> recordings_begun = 0;

// The pool's threads outlive a recording, so what they began in an earlier one is not ended in this one.
void trace_activity(Activity activity) {
  constinit thread_local const trace::Name* open = nullptr;
  constinit thread_local int recording = 0;
  const int present = recordings_begun.load(std::memory_order_relaxed);
  if (std::exchange(recording, present) != present) open = nullptr;
  if (open != nullptr) open->end();
  open = activity == Activity::idle ? &kIdle : nullptr;
  if (activity == Activity::in_loop) open = &kParallelWork;
  if (open != nullptr) open->begin();
}

trace::Settings settings_of(const TraceOptions& options) {
  trace::Settings settings = trace::Settings::from_environment();
  if (!options.folder.empty()) settings.folder = options.folder;
  if (!options.save_at) return settings;
  if (settings.folder.empty()) fail<InputError>("--trace-save-at needs --trace DIR");
  if (!std::isfinite(*options.save_at) || *options.save_at < 0) {
    fail<InputError>("--trace-save-at takes a number of seconds, not {}", *options.save_at);
  }
  settings.save_at = options.save_at;
  return settings;
}

}  // namespace

bool start_recording(const TraceOptions& options, const TraceIdentity& identity) {
  static std::mutex starting;
  const std::scoped_lock lock(starting);
  if (fanfold_trace_enabled() != 0) return false;
  try {
    trace::Settings settings = settings_of(options);
    settings.rank = identity.rank.value_or(settings.rank);
    if (identity.role != nullptr) settings.role = identity.role;
    if (identity.zero) settings.zero = identity.zero;
    if (settings.folder.empty()) return false;
    trace::start(settings);
  } catch (const std::exception& error) {
    throw InputError(error.what());
  }
  ++recordings_begun;
  watch_activity(trace_activity);
  return true;
}

void stop_recording(int exit_status) {
  watch_activity(nullptr);
  trace::stop(exit_status);
}

std::pair<std::string, std::int64_t> trace_folder_and_zero(const TraceOptions& options) {
  const trace::Settings settings = settings_of(options);
  const std::int64_t zero = settings.zero.value_or(trace::now(CLOCK_REALTIME));
  if (settings.folder.empty()) return {"", zero};
  return {std::filesystem::absolute(settings.folder), settings.zero ? zero : trace::shared_zero(settings.folder, zero)};
}

void run_traced(const char* name, const TraceOptions& options, FunctionRef<void()> job, const TraceIdentity& identity) {
  const bool records = start_recording(options, identity);
  try {
    const trace::Scope whole(trace::Name{name});
    job();
  } catch (const InputError&) {
    if (records) stop_recording(2);
    throw;
  } catch (...) {
    if (records) stop_recording(1);
    throw;
  }
  if (records) stop_recording(0);
}

}  // namespace fanfold::jobs
