#include "trace/record/saver.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <limits>
#include <mutex>
#include <thread>

#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kLeastPeriod = 0.01;

// A program whose main() calls pthread_exit ends with its last thread, so this one must not stay behind. The main
// thread is then a zombie, and still counts.
bool is_last_thread() {
  const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 512> line{};
  std::ignore = read(file, line.data(), line.size() - 1);
  close(file);
  const char* field = std::strrchr(line.data(), ')');
  if (field == nullptr || !std::string_view(field).starts_with(") Z")) return false;
  constexpr int kFieldsToThreadCount = 18;
  for (int i = 0; i < kFieldsToThreadCount && field != nullptr; ++i) field = std::strchr(field + 1, ' ');
  return field != nullptr && std::string_view(field).starts_with(" 2 ");
}

}  // namespace

struct Saver::Shared {
  std::mutex mutex;
  std::condition_variable wake;
  bool is_stopped = false;

  bool sleep(double seconds) {
    std::unique_lock lock(mutex);
    return !wake.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return is_stopped; });
  }

  void run(TraceFile& file, double period, double save_at) {
    pthread_setname_np(pthread_self(), "fanfold-trace");
    double time = file.seconds_since_zero();
    double next_sync = time + period;
    while (sleep(std::clamp<double>(std::min(next_sync, save_at) - time, 0, format::kHeartbeatSeconds))) {
      file.beat();
      time = file.seconds_since_zero();
      next_sync = std::min(next_sync, time + period);  // a clock offset may have moved the time back
      if (time >= std::min(next_sync, save_at)) {
        if (time >= save_at) save_at = kNever;
        file.sync();
        time = file.seconds_since_zero();
        next_sync = time + period;
      }
      if (is_last_thread()) return;
    }
  }
};

Saver::Saver(TraceFile& file, const Settings& settings) : shared_(std::make_shared<Shared>()) {
  const double period = settings.sync_seconds > 0 ? std::max(settings.sync_seconds, kLeastPeriod) : kNever;
  constexpr double kLongAgo = 60;
  if (file.seconds_since_zero() > settings.save_at.value_or(kNever) + kLongAgo) {
    warn({"the time to save at has passed; it counts from the zero of ", settings.folder,
          ", so a new job needs a new folder or FANFOLD_TRACE_ZERO"});
  }
  // The thread inherits this mask, and so never takes a signal that the program expects elsewhere.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread(&Shared::run, shared_, std::ref(file), period, settings.save_at.value_or(kNever)).detach();
  } catch (const std::exception& error) {
    warn({"the trace will not be synced, since no thread can be started: ", error.what()});
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Saver::~Saver() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->is_stopped = true;
  shared_->wake.notify_one();
}

}  // namespace fanfold::trace
