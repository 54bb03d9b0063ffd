#include "pool/nodes/watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstring>
#include <set>

#include "base/system_text.h"
#include "pool/nodes/command.h"
#include "pool/nodes/launch_record.h"
#include "pool/nodes/process_tree.h"
#include "pool/nodes/system.h"

namespace fanfold::pool {
namespace {

using How = Nodes::Ended::How;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

std::string read_some(const Descriptor& source) {
  std::array<char, 1U << 16U> bytes;
  return {bytes.data(),
          static_cast<std::size_t>(std::max<ssize_t>(0, read(source.number(), bytes.data(), bytes.size())))};
}

class Watcher {
 public:
  Watcher(const Launch& launch, const WatcherFiles& files, const Descriptor& guard)
      : launch_(launch), files_(files), guard_(guard), end_{launch.id} {}

  // Returns when no process of the task is left.
  Nodes::Ended run() {
    start();
    while (reap()) {
      if ((command_ == 0 || end_.was_stopped) && now() >= next_look_) ask_to_end();
      if (!wait()) break;
    }
    if (command_ != 0) {
      kill(-command_, SIGKILL);
      if (end_.how != How::lost) end_ = {launch_.id, How::signalled, SIGKILL, end_.was_stopped};
    }
    kill_descendants();
    while (copy_output()) {
    }
    if (end_.how == How::exited) end_.detail = read_some(complaints_.from);
    const bool is_by_itself = end_.how == How::exited || (end_.how == How::signalled && end_.code == SIGPIPE);
    if (is_by_itself && !log_trouble_.empty()) return {launch_.id, How::exited, 1, end_.was_stopped, log_trouble_};
    return end_;
  }

 private:
  void start() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    children_ = Descriptor(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!children_ || !files_.record.write(LaunchRecord::start_line())) throw JobError(last_error());
    fcntl(output_.from.number(), F_SETFL, O_NONBLOCK);
    // Or the task could not open /dev/stdout.
    if (geteuid() == 0) std::ignore = fchown(output_.to.number(), launch_.identity.user, launch_.identity.group);
    const pid_t self = getpid();
    command_ = fork();
    if (command_ == 0) {
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(output_.to.number(), stream);
      become_command(launch_, self, complaints_.to.number());
    }
    if (command_ < 0) throw JobError(last_error());
    complaints_.to = {};
  }

  // Given the log itself, a task would empty it with `> /dev/stderr`. Says whether there was anything.
  bool copy_output() {
    const std::string piece = read_some(output_.from);
    if (!files_.log.write(piece)) {
      log_trouble_ = "cannot write its log: " + last_error();
      output_.from = {};
    }
    return !piece.empty();
  }

  // Says whether any process is left.
  bool reap() {
    while (true) {
      int status = 0;
      const pid_t ended = waitpid(-1, &status, WNOHANG | __WALL);
      if (ended <= 0) return ended == 0;
      if (ended != command_) continue;
      command_ = 0;
      end_.how = WIFEXITED(status) ? How::exited : How::signalled;
      end_.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
  }

  // What a process starts after its SIGTERM, perhaps to save its work, gets one only once it is an orphan.
  void ask_to_end() {
    const bool is_first = std::isinf(deadline_);
    if (is_first) deadline_ = now() + launch_.grace;
    const std::vector<Process> all = descendants();
    next_look_ = now() + 0.5;  // a subreaper is not told of new orphans
    // No fork can slip past a signal to the group.
    const bool has_asked_group = is_first && command_ != 0 && kill(-command_, SIGTERM) == 0;
    std::set<pid_t> parents{getpid()};
    for (const Process& process : all) {
      if (!parents.contains(process.parent) || !asked_.emplace(process.id, process.birth).second) continue;
      parents.insert(process.id);
      if (!has_asked_group || process.group != command_) process.signal(SIGTERM);
      process.signal(SIGCONT);
    }
  }

  // False once it is time to kill.
  bool wait() {
    std::array<pollfd, 5> watched{{{children_.number(), POLLIN, 0},
                                   {files_.orders.number(), POLLIN, 0},
                                   {guard_.number(), POLLIN, 0},
                                   {files_.lifeline, POLLIN, 0},
                                   {output_.from.number(), POLLIN, 0}}};
    const auto& [children, orders, guard, lifeline, output] = watched;
    const double left = deadline_ - now();
    if (left <= 0) return false;
    const double pause = std::clamp(next_look_ - now(), 0.0, left);
    poll(watched.data(), watched.size(), std::isinf(left) ? -1 : static_cast<int>(std::ceil(1000 * pause)));
    if (output.revents != 0) copy_output();
    if (!read_some(children_).empty()) next_look_ = 0;
    reap();  // a command that has ended was neither stopped nor lost
    if (guard.revents != 0 || lifeline.revents != 0) {
      const char* why = guard.revents != 0 ? "its watcher was killed" : "its node lost touch with Ray";
      if (command_ != 0) end_ = {launch_.id, How::lost, 0, end_.was_stopped, why};
      return false;
    }
    for (const char order : read_some(files_.orders)) {
      if (Order(order) == Order::stop && command_ != 0) end_.was_stopped = true;
      if (Order(order) == Order::root_has_ended && !sign_) put_up_sign();
    }
    return true;
  }

  void put_up_sign() {
    sockaddr_un address{AF_UNIX};
    std::ranges::copy("fanfold-root-ended-" + launch_.environment.at(kLaunchVariable), address.sun_path + 1);
    sign_ = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    std::ignore = bind(sign_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  }

  const Launch& launch_;
  const WatcherFiles& files_;
  const Descriptor& guard_;
  Pipe complaints_;
  Pipe output_;
  std::string log_trouble_;
  double next_look_ = 0;
  Descriptor children_;
  Descriptor sign_;
  pid_t command_ = 0;  // until it is reaped
  double deadline_ = HUGE_VAL;
  std::set<std::pair<pid_t, std::uint64_t>> asked_;
  Nodes::Ended end_;
};

// Or whoever looks for the daemon by its command line would find these too.
void take_name(const std::string& name, std::int64_t launch, std::size_t room) {
  prctl(PR_SET_NAME, name.c_str());
  if (room == 0) return;
  std::memset(program_invocation_name, 0, room);
  text("{} {}", name, launch).copy(program_invocation_name, room - 1);
}

void leave_daemon(const WatcherFiles& files) {
  setsid();
  std::signal(SIGCHLD, SIG_DFL);
  close_all_but(
      {files.log.number(), files.orders.number(), files.record.number(), files.port.number(), files.lifeline});
  const Descriptor nothing(open("/dev/null", O_RDWR));
  if (!nothing || chdir("/") != 0) throw JobError(last_error());
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.number(), stream);
}

void record_end(const WatcherFiles& files, const Nodes::Ended& end) {
  if (files.record.write(LaunchRecord::end_line(end))) fdatasync(files.record.number());
}

void guard(const Launch& launch, const WatcherFiles& files, std::size_t room_for_name) {
  leave_daemon(files);
  take_name("fanfold-watch", launch.id, room_for_name);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Pipe alive;
  const pid_t watcher = fork();
  if (watcher < 0) throw JobError(last_error());
  if (watcher == 0) {
    alive.to = {};
    return record_end(files, Watcher(launch, files, alive.from).run());
  }
  for (int status = 0; waitpid(watcher, &status, WUNTRACED) > 0 && WIFSTOPPED(status);) kill(watcher, SIGCONT);
  kill_descendants();
}

}  // namespace

pid_t start_watcher(const Launch& launch, const WatcherFiles& files) {
  static const std::string kWords = content_of("/proc/self/cmdline");
  // Not if the program was started through the loader.
  const std::size_t room_for_name = std::strcmp(kWords.c_str(), program_invocation_name) == 0 ? kWords.size() : 0;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child != 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return child;
  }
  try {
    guard(launch, files, room_for_name);
  } catch (const std::exception& error) {
    kill_descendants();
    record_end(files, {launch.id, How::exited, kCannotExecute, false, text("cannot start it: {}", error.what())});
  }
  _exit(0);
}

}  // namespace fanfold::pool
