#pragma once

#include <map>
#include <set>

#include "pool/nodes/machine.h"
#include "pool/nodes/nodes.h"
#include "pool/nodes/system.h"
#include "pool/nodes/watcher.h"

namespace fanfold::pool {

// A launch has a record and a FIFO in the folder. The FIFO is opened before the fork, so whenever the daemon is killed,
// it either has a reader, which will record the end, or the launch cannot start any more. No process id is ever stored.
class LocalNodes final : public Nodes {
 public:
  enum class Tasks : bool { outlive_process, die_with_process };

  LocalNodes(const std::string& folder, const sched::Resources& offered, const sched::Labels& labels, Tasks tasks);

  [[nodiscard]] int descriptor() const override { return readiness_.descriptor(); }
  std::vector<Event> take_events() override;
  void start(const Launch& launch) override;
  void adopt(const Launch& launch) override;
  void stop(std::int64_t launch) override { order(launch, Order::stop); }
  void forget(std::int64_t launch) override;

  void order(std::int64_t launch, Order what);
  // 0 if it has none, or has ended.
  [[nodiscard]] int port_of(std::int64_t launch) const;

 private:
  struct Watched {
    Descriptor orders;  // empty once the watchers are gone
    pid_t guard = 0;    // if it is a child of this process
    std::int64_t root = 0;
    int port = 0;
    bool was_stopped = false;
    std::string failure;  // why no watcher could be started
  };

  [[nodiscard]] std::string path_of(std::int64_t launch, std::string_view ending) const;
  void sweep();
  void fork_watcher(Launch launch, Watched& watched);
  void follow(std::int64_t launch, Watched watched);
  [[nodiscard]] std::optional<Ended> end_of(std::int64_t launch) const;

  std::string folder_;
  Machine machine_;
  std::optional<Host> unannounced_;
  std::optional<Pipe> lifeline_;
  Readiness readiness_;
  std::map<std::int64_t, Watched> watched_;
  std::set<std::int64_t> unwatched_;  // whose ends are still to be told
};

// Gives FANFOLD_ROOT another port.
void set_root_port(Launch& launch, int port);

}  // namespace fanfold::pool
