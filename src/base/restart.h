#pragma once

#include <string>

// For a process that may be stopped, and started again with the same words, as the pool's tasks are. It marks what it
// writes, and so can tell its own earlier work from another job's. Without expect_restarts(), all of this does nothing.
namespace fanfold {

struct Restarts {
  std::string task;  // the same for all runs of the task, and fit for a file name
  std::string run;   // this run's own
  bool is_first = true;
};

// Call it before any job.
void expect_restarts(Restarts restarts);
bool expects_restarts();

void mark_as_own(int descriptor);
void mark_as_own(const std::string& path);
// Whether an earlier run of this task has marked it, so that it may be replaced.
bool is_from_earlier_run(const std::string& path);
// The same for a resume record, which is checked anyway, and so counts on a file system that keeps no marks too.
bool may_be_from_earlier_run(const std::string& path);
// A name in the working folder that all runs of the task agree on, or empty if that cannot be written.
std::string lasting_name(const std::string& ending);

}  // namespace fanfold
