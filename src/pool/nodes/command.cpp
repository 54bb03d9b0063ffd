#include "pool/nodes/command.h"

#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/system_text.h"
#include "pool/nodes/system.h"

namespace fanfold::pool {
namespace {

constexpr int kAmbientCapabilities = 47;  // PR_CAP_AMBIENT and PR_CAP_AMBIENT_CLEAR_ALL, which older headers lack
constexpr int kClearAll = 4;

struct Refusal {
  std::string why;
  int status = kCannotExecute;
};

std::set<gid_t> own_groups() {
  std::vector<gid_t> groups(std::max(0, getgroups(0, nullptr)));
  groups.resize(std::max(0, getgroups(static_cast<int>(groups.size()), groups.data())));
  return {groups.begin(), groups.end()};
}

void take_rights(const Identity& identity) {
  std::set<gid_t> wanted(identity.groups.begin(), identity.groups.end());
  gid_t group = identity.group;
  const auto refuse = [&](const std::string& why) {
    throw Refusal{text("cannot run as user {}: {}", identity.user, why)};
  };
  if (geteuid() == 0) {
    if (wanted != own_groups() && setgroups(identity.groups.size(), identity.groups.data()) != 0) refuse(last_error());
  } else {
    // Only root can change its groups, so those that the pool has must do.
    if (identity.user != geteuid()) refuse("the pool is another user's, and not root's");
    wanted.insert(std::exchange(group, getegid()));
    std::set<gid_t> own = own_groups();
    own.insert(group);
    for (const gid_t extra : own) {
      if (!wanted.contains(extra)) refuse(text("the pool is in group {}, which the submitter is not", extra));
    }
  }
  if (setresgid(group, group, group) != 0 || setresuid(identity.user, identity.user, identity.user) != 0)
    refuse(last_error());
  prctl(kAmbientCapabilities, kClearAll, 0, 0, 0);
  umask(identity.umask);
}

void bind_to(const std::vector<int>& cpus) {
  if (cpus.empty()) return;
  const int count = std::ranges::max(cpus) + 1;
  std::vector<cpu_set_t> set((count / CPU_SETSIZE) + 1);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, bytes, set.data());
  if (sched_setaffinity(0, bytes, set.data()) != 0) throw Refusal{"cannot bind to the task's CPUs: " + last_error()};
}

std::vector<std::string> places_of(const Launch& launch) {
  const std::string& name = launch.command.front();
  if (name.empty() || name.find('/') != std::string::npos) return {name};
  const auto given = launch.environment.find("PATH");
  const std::string path = given != launch.environment.end() ? given->second : "/usr/local/bin:/usr/bin:/bin";
  std::vector<std::string> places;
  for (std::size_t first = 0; first <= path.size();) {
    const std::size_t end = std::min(path.find(':', first), path.size());
    places.push_back(text("{}/{}", end == first ? "." : path.substr(first, end - first), name));
    first = end + 1;
  }
  return places;
}

// execvp would search the daemon's PATH, and hand a file that is no program to a shell.
[[noreturn]] void execute(const Launch& launch) {
  if (launch.command.empty()) throw Refusal{"the task has no command"};
  std::vector<std::string> entries;
  for (const auto& [name, value] : launch.environment) entries.push_back(name + "=" + value);
  const std::vector<char*> words = pointers_to(launch.command);
  const std::vector<char*> environment = pointers_to(entries);
  int cause = ENOENT;
  for (const std::string& place : places_of(launch)) {
    execve(place.c_str(), words.data(), environment.data());
    const int error = errno;
    const bool is_only_hidden = error == EACCES && place != launch.command.front() && access(place.c_str(), F_OK) != 0;
    if (error != ENOENT && error != ENOTDIR && !is_only_hidden) cause = error;
    if (cause != ENOENT && cause != EACCES) break;
  }
  throw Refusal{text("cannot execute `{}`: {}", launch.command.front(), std::generic_category().message(cause)),
                cause == ENOENT ? kNotFound : kCannotExecute};
}

}  // namespace

Identity own_identity(mode_t umask) {
  const std::set<gid_t> groups = own_groups();
  return {geteuid(), getegid(), {groups.begin(), groups.end()}, umask};
}

void become_command(const Launch& launch, pid_t watcher, int complaints) {
  try {
    setsid();
    bind_to(launch.cpus);
    take_rights(launch.identity);
    // A change of user would have cancelled it.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != watcher) _exit(kCannotExecute);
    reset_signals();
    if (chdir(launch.folder.c_str()) != 0) throw Refusal{text("cannot enter `{}`: {}", launch.folder, last_error())};
    execute(launch);
  } catch (const Refusal& refusal) {
    constexpr std::size_t kLongest = 2000;  // so that it fits in the pipe
    const std::string why = refusal.why.substr(0, kLongest);
    std::ignore = Descriptor(complaints).write(why);
    std::ignore = Descriptor(STDERR_FILENO).write(text("fanfold pool: {}\n", why));
    _exit(refusal.status);
  }
}

}  // namespace fanfold::pool
