#include "jobs/program/attended_call.h"

#include <chrono>
#include <exception>
#include <limits>
#include <utility>

#include "base/standing_thread.h"
#include "fanfold/error.h"
#include "matrix/arena.h"

namespace fanfold::jobs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostWaitingBytes = std::size_t{1} << 20;
constexpr std::chrono::milliseconds kTimeToStop{500};

void free_kept_memory() { arena::keep_at_most(std::numeric_limits<std::size_t>::max()); }

}  // namespace

void Attendant::print(std::string_view line) {
  if (!wants_lines_) return;
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [this] { return bytes_ < kMostWaitingBytes || cancelled_; });
  lines_.emplace_back(line);
  bytes_ += sizeof(std::string) + line.size();
}

void Attendant::cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  has_room_.notify_all();
}

std::vector<std::string> Attendant::take_lines() {
  const std::scoped_lock lock(mutex_);
  bytes_ = 0;
  has_room_.notify_all();
  return std::exchange(lines_, {});
}

void run_attended(std::function<void()> job, bool owns_all, Attendant& attendant, const CallOptions& options) {
  const auto check_stop = [&] {
    if (options.stop != nullptr && options.stop->load()) throw Cancelled("the call was cancelled");
  };
  const auto hand_on_lines = [&] {
    for (const std::string& line : attendant.take_lines()) options.print(line);
  };
  std::exception_ptr interruption;
  Clock::time_point interrupted;
  const auto keep_waiting = [&] {
    if (interruption) return !owns_all || Clock::now() - interrupted < kTimeToStop;
    try {
      hand_on_lines();
      if (options.while_waiting) options.while_waiting();
      check_stop();
    } catch (...) {
      interruption = std::current_exception();
      interrupted = Clock::now();
      attendant.cancel();
    }
    return true;
  };

  check_stop();
  std::exception_ptr failure;
  try {
    run_on_standing_thread(options.threads, std::move(job), keep_waiting, free_kept_memory);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (interruption) std::rethrow_exception(interruption);
  hand_on_lines();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fanfold::jobs
