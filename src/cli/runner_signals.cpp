#include "cli/runner_signals.h"

#include <csignal>
#include <initializer_list>

namespace fanfold::cli {

const std::atomic<bool>& leave_on_signals() {
  static std::atomic<bool> leaving = false;
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { leaving = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  return leaving;
}

}  // namespace fanfold::cli
