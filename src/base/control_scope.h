#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "fanfold/control.h"

// The JobControl of the job that a thread works for. The threads of base/parallel.h take it over from their caller.
// Parallel loops, the interpreter and Progress all heed it, so most code need not know of it.
namespace fanfold {

// An empty one outside any scope.
const JobControl& job_control();

// For long work that is no parallel loop, every few milliseconds or more often.
bool is_cancelled();
void throw_if_cancelled();
[[noreturn]] void throw_cancelled();

// For the host, or else for standard error.
void print_for_user(std::string_view line);

// Makes `control`, which must outlive it, this thread's.
class ControlScope {
 public:
  explicit ControlScope(const JobControl& control);
  ControlScope(const ControlScope&) = delete;
  ControlScope& operator=(const ControlScope&) = delete;
  ~ControlScope();

 private:
  const JobControl* outer_;
};

// Runs a whole job in such a scope, in which the control's functions are called one at a time. Once it has been asked
// to stop, whatever JobError the job ends with is a Cancelled.
void run_under(const JobControl& control, FunctionRef<void()> job);

}  // namespace fanfold
