// usage: fuzzer TARGET CPU_SECONDS SEED_FOLDER [libFuzzer's arguments...]
// run.py calls it. Paths must be absolute. It adds the target's own seeds to the folder first.
#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <ctime>

#include "base/error.h"
#include "base/parallel.h"
#include "targets/target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const std::uint8_t* data, std::size_t size));

namespace fanfold::fuzz {
namespace {

const Target* chosen = nullptr;

int run_input(const std::uint8_t* data, std::size_t size) noexcept {
  static_cast<void>(chosen->run({reinterpret_cast<const char*>(data), size}));
  return 0;
}

// libFuzzer's own limit is in wall time, which says little on a busy machine. It ends cleanly on SIGUSR1.
void stop_after(int cpu_seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  timer_t timer{};
  const itimerspec limit{.it_value = {.tv_sec = cpu_seconds}};
  expect(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 && timer_settime(timer, 0, &limit, nullptr) == 0,
         "a timer can be set");
}

// libFuzzer notices a hang only if its alarm rings on the thread that fuzzes.
void mask_alarm(int how) {
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  pthread_sigmask(how, &alarm, nullptr);
}

int fuzz(int argc, char** argv) {
  constexpr int kOwnArguments = 3;
  const auto target = std::ranges::find(all_targets(), argc > kOwnArguments ? argv[1] : "", &Target::name);
  if (target == all_targets().end()) {
    std::fputs("usage: fuzzer TARGET CPU_SECONDS SEED_FOLDER [ARGUMENT...]\n", stderr);
    return 2;
  }
  chosen = &*target;
  enter_scratch_folder();
  mask_alarm(SIG_BLOCK);
  int status = 0;
  // As in a job, whose limits on nesting assume its large stack.
  run_with_threads(1, [&] {
    int number = 0;
    for (const std::string& seed : chosen->seeds()) write_file(text("{}/own-{}", argv[3], number++), seed);
    stop_after(std::stoi(argv[2]));
    mask_alarm(SIG_UNBLOCK);
    argv[kOwnArguments] = argv[0];
    argv += kOwnArguments;
    argc -= kOwnArguments;
    status = LLVMFuzzerRunDriver(&argc, &argv, run_input);
  });
  return status;
}

}  // namespace
}  // namespace fanfold::fuzz

int main(int argc, char** argv) { return fanfold::fuzz::fuzz(argc, argv); }
