#include "cli/local_ranks.h"

#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "base/descriptor.h"
#include "base/memory.h"

namespace fanfold::cli {
namespace {

bool allows(int resource, rlim_t amount) {
  rlimit limit{};
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur >= amount;
}

bool is_loopback_down() {
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq device{};
  std::ranges::copy(std::string_view("lo"), device.ifr_name);
  return !probe || (ioctl(probe.number(), SIOCGIFFLAGS, &device) == 0 && (device.ifr_flags & IFF_UP) == 0);
}

// What a container may lack, or empty. Ranks would wait in vain without loopback, and UCX crashes on a full /dev/shm.
std::string obstacle_to(int ranks) {
  constexpr const char* kSharedMemory = "/dev/shm";
  if (is_loopback_down()) return "the loopback interface is down";
  if (std::getenv("UCX_TLS") != nullptr) return "";
  const std::size_t needed = 5 * kMiB * ranks;
  struct statvfs room{};
  if (access(kSharedMemory, W_OK) != 0 || statvfs(kSharedMemory, &room) != 0) return "/dev/shm cannot be written";
  const bool has_limit = room.f_blocks > 0;
  return has_limit && room.f_bavail * room.f_frsize < needed ? text("they need {} in /dev/shm", size_text(needed)) : "";
}

void become_rank(pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(nothing.number(), STDIN_FILENO);
}

// One that is stopped would never end.
bool reap(pid_t process) {
  int status = 0;
  const pid_t changed = waitpid(process, &status, WNOHANG | WUNTRACED);
  if (changed <= 0 || !WIFSTOPPED(status)) return changed != 0;
  kill(process, SIGKILL);
  return false;
}

}  // namespace

LocalRanks::~LocalRanks() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (true) {
    std::erase_if(others_, reap);
    if (others_.empty() || std::chrono::steady_clock::now() >= deadline) break;
    std::this_thread::sleep_for(200us);
  }
  kill_all();
}

bool LocalRanks::fit_limits(int ranks) {
  // Each pair of ranks maps the other's memory, which takes a few CPUs half a minute for 256.
  if (ranks > std::max(16, 4 * static_cast<int>(std::thread::hardware_concurrency()))) return false;
  // Shared memory counts as files.
  return allows(RLIMIT_NOFILE, 128 + (2 * ranks)) && allows(RLIMIT_FSIZE, 64 * kMiB) &&
         allows(RLIMIT_AS, RLIM_INFINITY) && obstacle_to(ranks).empty();
}

int LocalRanks::start(int ranks) {
  if (const std::string obstacle = obstacle_to(ranks); !obstacle.empty()) {
    fail<JobError>("cannot start {} ranks: {}; --transport threads needs no processes", ranks, obstacle);
  }
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  const pid_t parent = getpid();
  for (int rank = 1; rank < ranks; ++rank) {
    const pid_t child = fork();
    if (child == 0) {
      others_.clear();
      become_rank(parent);
      return rank;
    }
    if (child < 0) {
      const std::string cause = std::generic_category().message(errno);
      kill_all();
      fail<JobError>("cannot start rank {}: {}; --transport threads needs no processes", rank, cause);
    }
    others_.push_back(child);
  }
  return 0;
}

std::string LocalRanks::first_death(bool by_signal_only) const {
  for (std::size_t index = 0; index < others_.size(); ++index) {
    siginfo_t end{};
    if (waitid(P_PID, others_[index], &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == 0) continue;
    if (end.si_code != CLD_EXITED) {
      return text("rank {} was killed by signal {} ({})", index + 1, end.si_status, strsignal(end.si_status));
    }
    if (!by_signal_only) return text("rank {} could not join, and exited with status {}", index + 1, end.si_status);
  }
  return "";
}

void LocalRanks::kill_all() {
  for (const pid_t process : others_) kill(process, SIGKILL);
  for (const pid_t process : std::exchange(others_, {})) waitpid(process, nullptr, 0);
}

}  // namespace fanfold::cli
