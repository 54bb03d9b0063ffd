#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>

#include "fanfold/control.h"
#include "python/bindings.h"

namespace fanfold::python {

// What a job's threads have of Python, which they never enter themselves.
class Host {
 public:
  // For the job's options.
  [[nodiscard]] virtual const JobControl& control() const = 0;
  // A line for sys.stdout. Those of control().print go to sys.stderr.
  virtual void print_output(std::string_view line) = 0;
  // Gives an item to JobCall::next. Blocks while the one before has not been taken, and throws Cancelled.
  virtual void hand_over(std::any item) = 0;

 protected:
  ~Host() = default;
};

// A job on a thread of its own, and Python's side of it. Every method needs the GIL, and releases it to wait.
//
// A job that does not stop in time when asked is left to end by itself. So it must own all that it uses: capture
// options by value, results by shared_ptr, and no Python object.
class JobCall {
 public:
  // `watcher` is a _progress.Watcher, or None.
  JobCall(nb::handle watcher, std::function<void(Host&)> job);
  JobCall(const JobCall&) = delete;
  JobCall& operator=(const JobCall&) = delete;
  ~JobCall() { cancel(); }

  // Hands on progress and printed lines until the job has an item, or has ended: then it returns nothing, or throws
  // the job's error, once. If a signal handler or the watcher raises, it cancels the job and throws that.
  std::optional<std::any> next();
  // Stops the job, and gives it most of a second to end.
  void cancel() noexcept;

  class Shared;

 private:
  nb::object watcher_;
  std::shared_ptr<Shared> shared_;
};

// Runs `job(host)` to its end as a JobCall, and returns what it does.
template <class Job>
auto call_job(nb::handle watcher, Job job) {
  using Result = std::invoke_result_t<Job&, Host&>;
  if constexpr (std::is_void_v<Result>) {
    JobCall(watcher, std::move(job)).next();
  } else {
    const auto result = std::make_shared<std::optional<Result>>();
    JobCall(watcher, [result, job = std::move(job)](Host& host) mutable { result->emplace(job(host)); }).next();
    return Result(std::move(**result));
  }
}

// Throws JobError in a process that was forked from one that had run a job, whose threads and locks it lacks.
// JobCall does this itself.
void refuse_after_fork();

}  // namespace fanfold::python
