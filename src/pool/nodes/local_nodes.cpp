#include "pool/nodes/local_nodes.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/system_text.h"
#include "pool/nodes/command.h"
#include "pool/nodes/launch_record.h"
#include "pool/nodes/process_tree.h"

namespace fanfold::pool {
namespace {

using How = Nodes::Ended::How;

constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;

Descriptor must_open(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, kPrivate));
  if (!file) cannot_write<JobError>(path);
  return file;
}

// The system gives a port that is bound to nobody else. Since the socket does not listen, one that asks for that very
// port with SO_REUSEADDR still gets it.
int reserve_port(Descriptor& holder) {
  holder = Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET};
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  socklen_t bytes = sizeof address;
  const int yes = 1;
  if (bind(holder.number(), plain, bytes) != 0 || getsockname(holder.number(), plain, &bytes) != 0 ||
      setsockopt(holder.number(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0) {
    fail<JobError>("cannot reserve a port: {}", last_error());
  }
  return ntohs(address.sin_port);
}

}  // namespace

void set_root_port(Launch& launch, int port) {
  std::string& root = launch.environment["FANFOLD_ROOT"];
  root = text("{}:{}", root.empty() ? "127.0.0.1" : root.substr(0, root.rfind(':')), port);
}

LocalNodes::LocalNodes(const std::string& folder, const sched::Resources& offered, const sched::Labels& labels,
                       Tasks tasks)
    : folder_(make_private_folder(folder)),
      machine_(offered),
      unannounced_(Host{{host_name(), machine_.capacity(), labels}, "127.0.0.1"}) {
  std::signal(SIGPIPE, SIG_IGN);  // a watcher may end just as it is given an order
  unannounced_->node.labels.emplace("kubernetes.io/hostname", host_name());
  if (tasks == Tasks::die_with_process) lifeline_.emplace();
  readiness_.alarm_in(0);
}

std::string LocalNodes::path_of(std::int64_t launch, std::string_view ending) const {
  return text("{}/{}.{}", folder_, launch, ending);
}

int LocalNodes::port_of(std::int64_t launch) const { return watched_.contains(launch) ? watched_.at(launch).port : 0; }

void LocalNodes::start(const Launch& launch) {
  Watched watched{.root = launch.root};
  try {
    fork_watcher(launch, watched);
  } catch (const JobError& error) {
    // The store may still have room, and then every waiting job would fail in turn. The next daemon starts this one.
    if ((errno == ENOSPC || errno == EDQUOT) && !lifeline_) throw;
    watched.failure = text("cannot start it: {}", error.what());
    watched.orders = {};
  }
  follow(launch.id, std::move(watched));
}

void LocalNodes::fork_watcher(Launch launch, Watched& watched) {
  WatcherFiles files{.lifeline = lifeline_ ? lifeline_->from.number() : -1};
  if (launch.root != 0) {
    watched.port = port_of(launch.root);
    if (watched.port == 0) watched.port = reserve_port(files.port);
    set_root_port(launch, watched.port);
  }
  machine_.assign(launch);
  const std::string& mark = launch.environment[kLaunchVariable] = random_name();

  forget(launch.id);  // what a pool whose store was removed has left
  files.record = must_open(path_of(launch.id, "record"), O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
  const std::string fifo = path_of(launch.id, "orders");
  if (!files.record.write(LaunchRecord::heading(mark, watched.port)) || mkfifo(fifo.c_str(), kPrivate) != 0)
    cannot_write<JobError>(fifo);
  files.orders = must_open(fifo, O_RDWR | O_NONBLOCK);
  watched.orders = must_open(fifo, O_WRONLY | O_NONBLOCK);
  files.log = must_open(launch.log, O_WRONLY | O_CREAT | O_APPEND);
  watched.guard = start_watcher(launch, files);
  if (watched.guard < 0) throw JobError(last_error());
}

void LocalNodes::adopt(const Launch& launch) {
  if (watched_.contains(launch.id)) return;
  const std::string fifo = path_of(launch.id, "orders");
  Descriptor orders(open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  // Any other failure says nothing of whether it runs.
  if (!orders && errno != ENXIO && errno != ENOENT) cannot_write<JobError>(fifo);
  const int port = LaunchRecord::read(path_of(launch.id, "record"), launch.id).port;
  follow(launch.id, {.orders = std::move(orders), .root = launch.root, .port = port});
}

void LocalNodes::follow(std::int64_t launch, Watched watched) {
  if (watched.orders) {
    readiness_.watch(watched.orders, 0, launch);
  } else {
    unwatched_.insert(launch);
  }
  const bool may_lack_root = watched.root != 0 && watched.root != launch && !watched_.contains(watched.root);
  if (may_lack_root || !watched.orders) readiness_.alarm_in(0);
  watched_[launch] = std::move(watched);
}

void LocalNodes::order(std::int64_t launch, Order what) {
  const auto found = watched_.find(launch);
  if (found == watched_.end()) return;
  Watched& watched = found->second;
  if (what == Order::stop) watched.was_stopped = true;
  if (watched.orders) std::ignore = write(watched.orders.number(), &what, 1);
}

void LocalNodes::forget(std::int64_t launch) {
  for (const char* ending : {"orders", "record"}) unlink(path_of(launch, ending).c_str());
}

// A daemon may be killed between storing an end and forgetting its launch.
void LocalNodes::sweep() {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::int64_t launch = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (!watched_.contains(launch)) forget(launch);
  }
}

// Empty while processes that have outlived both watchers are dying.
std::optional<Nodes::Ended> LocalNodes::end_of(std::int64_t launch) const {
  const Watched& watched = watched_.at(launch);
  if (!watched.failure.empty()) return Ended{launch, How::exited, kCannotExecute, false, watched.failure};
  const LaunchRecord record = LaunchRecord::read(path_of(launch, "record"), launch);
  if (record.end) return record.end;
  const bool is_adopted = watched.guard <= 0;
  if (!record.has_started && is_adopted) return Ended{launch, How::never_started, 0, watched.was_stopped};
  const std::vector<Process> strays = processes_with_variable(text("{}={}", kLaunchVariable, record.mark));
  for (const Process& stray : strays) stray.signal(SIGKILL);
  if (!strays.empty()) return std::nullopt;
  return Ended{launch, How::lost, 0, watched.was_stopped, "its watcher was killed"};
}

std::vector<Nodes::Event> LocalNodes::take_events() {
  std::vector<Event> events;
  if (unannounced_ && !lifeline_) sweep();  // on Ray, the actor does
  if (unannounced_) events.emplace_back(HostsChanged{{*std::exchange(unannounced_, std::nullopt)}});
  for (const std::int64_t launch : readiness_.take()) {
    if (launch == Readiness::kAlarm) continue;
    Watched& watched = watched_.at(launch);
    readiness_.drop(std::exchange(watched.orders, {}));
    if (watched.guard > 0) waitpid(watched.guard, nullptr, 0);  // it has closed its files, and so is ending
    unwatched_.insert(launch);
  }
  std::vector<Ended> ends;
  std::erase_if(unwatched_, [&](std::int64_t launch) {
    const std::optional<Ended> end = end_of(launch);
    if (end) ends.push_back(*end);
    return end && watched_.erase(launch) > 0;
  });
  if (!unwatched_.empty()) readiness_.alarm_in(0.01);
  // The other ranks of one that was lost fail because of it.
  std::ranges::stable_partition(ends, [](const Ended& end) { return end.how == How::lost; });
  events.insert(events.end(), ends.begin(), ends.end());
  for (auto& [launch, watched] : watched_) {
    if (watched.root == 0 || watched_.contains(watched.root)) continue;
    watched.root = 0;
    order(launch, Order::root_has_ended);
  }
  return events;
}

std::unique_ptr<Nodes> local_nodes(const std::string& state_folder, const sched::Resources& offered,
                                   const sched::Labels& labels) {
  return std::make_unique<LocalNodes>(state_folder + "/launches", offered, labels, LocalNodes::Tasks::outlive_process);
}

}  // namespace fanfold::pool
