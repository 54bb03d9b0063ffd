#include "capi/shared_trace.h"

#include <stdexcept>

#include "trace/record/control.h"

namespace fanfold {
namespace {

trace::Settings& started() {
  static trace::Settings settings;
  return settings;
}

}  // namespace

trace::Settings capi::present_recording() { return started(); }

void trace::start(const Settings& settings) {
  if (settings.folder.empty()) return;
  if (!settings.refusal.empty()) throw std::runtime_error(settings.refusal);
  const char* cause = fanfold_trace_control()->start(
      {settings.folder.c_str(), settings.role.c_str(), settings.rank, settings.zero ? &*settings.zero : nullptr,
       settings.save_at ? &*settings.save_at : nullptr, settings.sync_seconds, settings.most_bytes});
  if (cause != nullptr) throw std::runtime_error(cause);
  started() = settings;
}

void trace::stop(int exit_status) {
  fanfold_trace_control()->stop(exit_status);
  started() = {};
}

void trace::rename(const char* role, int rank) noexcept { fanfold_trace_control()->rename(role, rank); }

void trace::set_clock_offset(std::int64_t nanoseconds) { fanfold_trace_control()->set_clock_offset(nanoseconds); }

}  // namespace fanfold
