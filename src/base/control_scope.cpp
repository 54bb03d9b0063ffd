#include "base/control_scope.h"

#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

#include "fanfold/error.h"

namespace fanfold {
namespace {

constinit thread_local const JobControl* current = nullptr;

}  // namespace

const JobControl& job_control() {
  static const JobControl none;
  return current != nullptr ? *current : none;
}

bool is_cancelled() {
  const JobControl* const control = current;
  return control != nullptr && control->stop != nullptr && control->stop->load(std::memory_order_relaxed);
}

void throw_if_cancelled() {
  if (is_cancelled()) throw_cancelled();
}

void throw_cancelled() { throw Cancelled("the job was cancelled"); }

void print_for_user(std::string_view line) {
  if (const auto& print = job_control().print) return print(line);
  const std::string whole = std::string(line) + '\n';
  std::fwrite(whole.data(), 1, whole.size(), stderr);
}

ControlScope::ControlScope(const JobControl& control) : outer_(std::exchange(current, &control)) {}

ControlScope::~ControlScope() { current = outer_; }

void run_under(const JobControl& control, FunctionRef<void()> job) {
  std::mutex mutex;
  const auto one_at_a_time = [&]<class Function>(const Function& function) -> Function {
    if (!function) return nullptr;
    return [&](auto... arguments) {
      const std::scoped_lock lock(mutex);
      function(arguments...);
    };
  };
  const JobControl own{control.stop != nullptr ? control.stop : job_control().stop, one_at_a_time(control.progress),
                       one_at_a_time(control.print)};
  const ControlScope scope(own);
  try {
    job();
  } catch (const Cancelled&) {
    throw;
  } catch (const JobError&) {
    throw_if_cancelled();
    throw;
  }
}

}  // namespace fanfold
