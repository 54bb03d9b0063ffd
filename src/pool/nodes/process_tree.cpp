#include "pool/nodes/process_tree.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <optional>
#include <sstream>

#include "pool/nodes/system.h"

namespace fanfold::pool {
namespace {

constexpr long kSendSignalCall = 424;  // pidfd_send_signal, which older headers lack

std::optional<Process> look_up(pid_t id) {
  const std::string status = content_of(text("/proc/{}/stat", id));
  // The name before it may hold anything.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  Process process{id};
  std::string skipped;
  fields >> skipped >> process.parent >> process.group;
  constexpr int kFieldsBeforeBirth = 16;
  for (int field = 0; field < kFieldsBeforeBirth; ++field) fields >> skipped;
  return fields >> process.birth ? std::optional(process) : std::nullopt;
}

}  // namespace

// The open folder stays that of one process, whatever becomes of its number.
void Process::signal(int number) const {
  const Descriptor folder(open(text("/proc/{}", id).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::optional<Process> now = look_up(id);
  if (!folder || !now || now->birth != birth) return;
  if (syscall(kSendSignalCall, folder.number(), number, nullptr, 0) != 0 && errno != ESRCH) kill(id, number);
}

std::vector<Process> descendants() {
  std::multimap<pid_t, Process> by_parent;
  for (const int id : numbers_in("/proc")) {
    if (const std::optional<Process> process = look_up(id)) by_parent.emplace(process->parent, *process);
  }
  std::vector<Process> found;
  const auto add_children = [&](Process parent) {
    while (const auto child = by_parent.extract(parent.id)) {
      // One that is older had an earlier parent of that number.
      if (child.mapped().birth >= parent.birth) found.push_back(child.mapped());
    }
  };
  add_children({getpid()});
  for (std::size_t done = 0; done < found.size();) add_children(found[done++]);
  return found;
}

std::vector<Process> processes_with_variable(const std::string& entry) {
  std::vector<Process> found;
  for (const int id : numbers_in("/proc")) {
    const std::optional<Process> process = look_up(id);
    if (process && ('\0' + content_of(text("/proc/{}/environ", id))).find('\0' + entry + '\0') != std::string::npos)
      found.push_back(*process);
  }
  return found;
}

void kill_descendants() {
  for (useconds_t pause = 500;; pause = std::min<useconds_t>(2 * pause, 500'000)) {
    pid_t reaped = 1;
    while (reaped > 0) reaped = waitpid(-1, nullptr, WNOHANG | __WALL);
    if (reaped < 0) return;
    for (const Process& process : descendants()) process.signal(SIGKILL);
    usleep(pause);
  }
}

}  // namespace fanfold::pool
