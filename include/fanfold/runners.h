#pragma once

#include <string>

namespace [[gnu::visibility("default")]] fanfold {

// How many polls a runner keeps in flight. docs/pollers.md describes the flags that these stand for.
struct PollerOptions {
  enum class Policy { fixed, linear, reactive };
  static constexpr int kMostPollers = 1 << 16;

  Policy policy = Policy::reactive;
  int initial = 2;
  int least = 1;
  int most = 64;
  double target = 0.6;   // of the linear policy: the share of polls that should bring a task
  double cooldown = 60;  // of the linear policy, in seconds
  bool dry_run = false;  // decides and traces, but changes nothing
};

// For jobs whose tasks are pulled by runners, which may come and go.
struct RunnerOptions {
  std::string job_file;     // written for `fanfold join`, if it is not empty
  bool root_works = true;   // whether the root is a runner too
  double task_timeout = 0;  // seconds after which a task is handed out again; 0 follows the tasks so far
  int task_tries = 3;       // runners that may be lost while they run one task, before the job fails
  PollerOptions pollers;
  std::string network;  // as in GangOptions, for a job with a job file and no gang
};

}  // namespace fanfold
