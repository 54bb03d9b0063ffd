#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/atomic_file.h"
#include "base/printable.h"
#include "pool/nodes/command.h"
#include "pool/nodes/local_nodes.h"
#include "pool/nodes/ray/lines.h"
#include "pool/nodes/ray/python_child.h"

namespace fanfold::pool {
namespace {

using Clock = std::chrono::steady_clock;
using How = Nodes::Ended::How;
using Kind = Request::Kind;
using namespace std::chrono_literals;

// Keeps this pool's actors apart from those of others on the cluster.
std::string pool_name(const std::string& folder) {
  const std::string path = folder + "/name";
  if (access(path.c_str(), F_OK) != 0) {
    AtomicFile file(path);
    file.write(random_name().substr(0, 16));
    file.publish(AtomicFile::Existing::refuse);
  }
  return content_of(path);
}

// The Python child keeps nothing of its own, so a new one is simply told to adopt all that was sent to the last.
class RayNodes final : public Nodes {
 public:
  RayNodes(const std::string& state_folder, const std::string& address) : command_(find_bridge_command()) {
    const std::string folder = make_private_folder(state_folder + "/ray");
    command_.insert(command_.end(), {address, pool_name(folder), folder, agent_program()});
    start_child();
    while (child_ && !is_connected_) exchange(-1);
    if (!child_) throw InputError(trouble_);
    readiness_.alarm_in(0);
  }

  ~RayNodes() override {
    if (!is_connected_) return;
    send(Kind::close, {});
    for (const auto deadline = Clock::now() + 30s; child_ && Clock::now() < deadline;) exchange(1000);
  }

  [[nodiscard]] int descriptor() const override { return readiness_.descriptor(); }

  std::vector<Event> take_events() override {
    std::ignore = readiness_.take();
    if (child_) {
      exchange(0);
      if (!child_) std::fprintf(stderr, "fanfold: warning: %s; trying again\n", printable_message(trouble_).c_str());
    } else if (Clock::now() >= next_try_) {
      start_child();
    }
    if (!child_) readiness_.alarm_in(std::chrono::duration<double>(next_try_ - Clock::now()).count());
    if (!std::exchange(has_swept_, true)) send(Kind::sweep, {});
    for (auto& [id, task] : tasks_) advance(task);
    return std::exchange(events_, {});
  }

  void start(const Launch& launch) override {
    Task& task = tasks_[launch.id] = {launch};
    if (launch.identity.user == geteuid()) return advance(task);
    end({launch.id, How::exited, kCannotExecute, false, "a pool on Ray runs only the jobs of the daemon's own user"});
    readiness_.alarm_in(0);
  }

  void adopt(const Launch& launch) override {
    tasks_[launch.id] = {.launch = launch, .was_sent = true, .is_adopted = true};
    send(Kind::adopt, launch);
    readiness_.alarm_in(0);  // its root may yet be adopted
  }

  void stop(std::int64_t launch) override {
    const auto found = tasks_.find(launch);
    if (found == tasks_.end()) return;
    found->second.was_stopped = true;
    if (found->second.was_sent) return send(Kind::stop, found->second.launch);
    end({launch, How::never_started});
    readiness_.alarm_in(0);
  }

  void forget(std::int64_t launch) override {
    if (const auto ended = nodes_of_ended_.extract(launch)) send(Kind::forget, {.id = launch, .node = ended.mapped()});
  }

 private:
  struct Task {
    Launch launch;
    bool was_sent = false;
    bool is_adopted = false;  // from an earlier daemon or Python child
    bool was_stopped = false;
    bool knows_root_ended = false;
    int port = 0;
  };

  void start_child() {
    next_try_ = Clock::now() + pause_;
    pause_ = std::min(2 * pause_, 30s);
    try {
      child_.emplace(command_);
    } catch (const JobError& error) {
      trouble_ = error.what();
      return;
    }
    trouble_ = "the Python process that reaches Ray has ended";
    has_swept_ = false;
    input_ = {};
    unsent_.clear();
    flush();
    for (auto& [id, task] : tasks_) {
      task.knows_root_ended = false;
      task.is_adopted = task.was_sent;
      if (task.was_sent) send(Kind::adopt, task.launch);
      if (task.was_stopped) send(Kind::stop, task.launch);
    }
  }

  // A rank is held back until its root's node has said which port it has reserved.
  void advance(Task& task) {
    Launch& launch = task.launch;
    const auto root = tasks_.find(launch.root);
    const bool follows = launch.root != 0 && launch.root != launch.id;
    if (!task.was_sent) {
      if (follows && root != tasks_.end()) task.port = root->second.port;
      if (!is_connected_ || (follows && root != tasks_.end() && task.port == 0)) return;
      if (follows) set_root_port(launch, task.port);
      Launch sent = launch;
      if (follows && task.port == 0) sent.root = sent.id;  // its root has ended, so it gets a port of its own
      send(Kind::start, sent);
      task.was_sent = true;
    }
    if (follows && root == tasks_.end() && !std::exchange(task.knows_root_ended, true))
      send(Kind::root_has_ended, launch);
  }

  void end(Ended ended) {
    const auto task = tasks_.extract(ended.launch);
    if (!task) return;
    // An actor that dies of each start would otherwise be tried for ever.
    if (ended.how == How::never_started && task.mapped().was_sent && !task.mapped().is_adopted)
      ended = {.launch = ended.launch, .how = How::lost, .detail = "its node's actor ended before starting it"};
    if (ended.how == How::never_started || ended.how == How::lost) ended.was_stopped = task.mapped().was_stopped;
    nodes_of_ended_[ended.launch] = task.mapped().launch.node;
    events_.emplace_back(std::move(ended));
  }

  void send(Kind kind, const Launch& launch) {
    if (!child_) return;
    unsent_ += Request{kind, launch}.line();
    flush();
  }

  void flush() {
    const ssize_t sent = ::send(child_->socket().number(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent > 0) unsent_.erase(0, sent);
    readiness_.watch(child_->socket(), unsent_.empty() ? EPOLLIN : EPOLLIN | EPOLLOUT, 0);
  }

  void exchange(int milliseconds) {
    pollfd watched{child_->socket().number(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    poll(&watched, 1, milliseconds);
    flush();
    try {
      if (const auto lines = input_.read(watched.fd)) {
        for (const std::string& line : *lines) take(Report::read(line));
        return;
      }
    } catch (const JobError& error) {
      trouble_ = error.what();
    }
    readiness_.drop(child_->socket());
    child_.reset();
    is_connected_ = false;
  }

  void take(const Report& report) {
    if (report.error) trouble_ = *report.error;
    if (report.ended) end(*report.ended);
    if (report.port) {
      for (auto& [id, task] : tasks_) {
        if (task.launch.root == report.port->launch) task.port = report.port->number;
      }
    }
    if (!report.hosts) return;
    is_connected_ = true;
    pause_ = 1s;
    events_.emplace_back(HostsChanged{*report.hosts});
  }

  std::vector<std::string> command_;
  Readiness readiness_;
  std::optional<PythonChild> child_;
  bool is_connected_ = false;
  bool has_swept_ = false;
  std::string trouble_;
  Clock::time_point next_try_;
  std::chrono::seconds pause_ = 1s;
  LineReader input_;
  std::string unsent_;
  std::map<std::int64_t, Task> tasks_;
  std::map<std::int64_t, std::string> nodes_of_ended_;
  std::vector<Event> events_;
};

}  // namespace

std::unique_ptr<Nodes> ray_nodes(const std::string& state_folder, const std::string& ray_address) {
  return std::make_unique<RayNodes>(state_folder, ray_address);
}

}  // namespace fanfold::pool
