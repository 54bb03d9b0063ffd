#pragma once

#include <optional>

#include "pool/simulate/simulator.h"

namespace fanfold::pool::simulate {

// How far a job has come. Its work is its duration times its number of tasks, and those that run share it.
class Progress {
 public:
  Progress(std::optional<Time> duration, int tasks) : duration_(duration), tasks_(tasks) {}

  // From `now` on, this many tasks work.
  void set_workers(Time now, int workers) {
    done_ += Work{now - since_} * workers_;
    since_ = now;
    workers_ = workers;
  }

  void start_again(Time now) {
    set_workers(now, 0);
    done_ = 0;
  }

  // When it finishes if nothing changes, but at most `latest`.
  [[nodiscard]] std::optional<Time> finish(Time latest) const {
    if (!duration_ || workers_ == 0) return std::nullopt;
    const Work at = since_ + (Work{*duration_} * tasks_ - done_ + workers_ - 1) / workers_;
    return at < latest ? static_cast<Time>(at) : latest;
  }

 private:
  using Work = __int128;

  std::optional<Time> duration_;
  int tasks_;
  int workers_ = 0;
  Time since_ = 0;
  Work done_ = 0;
};

}  // namespace fanfold::pool::simulate
