// Prints the seconds that COUNT turns of a loop take: empty, with an event while tracing is off, with a bare
// clock_gettime, and with an event while it is on. The last includes making the file's pages.
// usage: FANFOLD_TRACE=DIR trace_event COUNT
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "fanfold/trace.h"

namespace {

template <class Action>
[[gnu::noinline]] void print_seconds(long count, Action action) {
  const auto began = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) {
    action(i);
    asm volatile("" ::: "memory");
  }
  std::printf("%.9f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

}  // namespace

int main(int argc, char** argv) {
  const long count = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (count <= 0 || fanfold_trace_enabled() == 0) {
    std::fputs("usage: FANFOLD_TRACE=DIR trace_event COUNT\n", stderr);
    return 2;
  }
  const fanfold::trace::Name name("event");
  const auto event = [&](long i) { name.point(i); };

  print_seconds(count, [](long /*unused*/) {});
  fanfold_trace_is_on = 0;
  print_seconds(count, event);
  fanfold_trace_is_on = 1;
  print_seconds(count, [](long /*unused*/) {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
  });
  print_seconds(count, event);
}
