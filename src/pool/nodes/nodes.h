#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sched/snapshot.h"

namespace fanfold::pool {

// Whose rights a task has, as the kernel reported them for the submitter.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  mode_t umask = 022;
};

// One run of one task. The daemon stores it before it is started, and never uses an id twice.
struct Launch {
  std::int64_t id = 0;
  std::string node;
  Identity identity;
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // all of it, except CUDA_VISIBLE_DEVICES
  std::string folder;
  std::string log;  // standard output and error are appended to this file of the daemon's machine
  sched::Resources request;
  // Which of the node's CPUs and GPUs, counted from 0 among those that it offers.
  std::vector<int> cpus;
  std::vector<int> gpus;
  double grace = 0;  // seconds from SIGTERM to SIGKILL
  // The launch of its gang's rank 0, which is started first; -1 if that has ended, and 0 if there is no gang. A port is
  // reserved for as long as that one runs, and replaces the port of FANFOLD_ROOT.
  std::int64_t root = 0;
};

// Where tasks run. Tasks outlive this object and its process. One thread uses it, and no method waits for a task.
class Nodes {
 public:
  struct Host {
    sched::Node node;
    std::string address;  // at which ranks on other nodes reach it
    std::string network;  // what FANFOLD_NETWORK should be for that; empty for loopback
  };

  // Every process of the launch is gone, so its room is free.
  struct Ended {
    // What cannot be executed has `exited`, with 126 or 127 as in a shell. `never_started` and `lost` are not the
    // command's fault, and it may be started again.
    enum class How : std::uint8_t { exited, signalled, never_started, lost };

    std::int64_t launch = 0;
    How how = How::exited;
    int code = 0;              // the exit status or the signal
    bool was_stopped = false;  // stop() reached it before it ended
    std::string detail;        // why it could not be executed, or was lost
  };
  struct HostsChanged {
    std::vector<Host> hosts;  // all of them
  };
  using Event = std::variant<Ended, HostsChanged>;

  virtual ~Nodes() = default;

  // Readable when take_events() has something. The first event is a HostsChanged. Adopt before taking it.
  [[nodiscard]] virtual int descriptor() const = 0;
  virtual std::vector<Event> take_events() = 0;

  // After either of these two, exactly one Ended comes for the launch.
  virtual void start(const Launch& launch) = 0;
  // For a launch that an earlier daemon stored. If that one died too soon to start it, it never starts.
  virtual void adopt(const Launch& launch) = 0;
  // SIGTERM, and after the grace period SIGKILL, to the whole process tree. It may be repeated.
  virtual void stop(std::int64_t launch) = 0;
  // Drops the record of a launch, once its end is stored.
  virtual void forget(std::int64_t launch) = 0;
};

// This machine as one node. `offered` replaces the amounts that it names. Records go in `state_folder`.
std::unique_ptr<Nodes> local_nodes(const std::string& state_folder, const sched::Resources& offered,
                                   const sched::Labels& labels);
std::unique_ptr<Nodes> ray_nodes(const std::string& state_folder, const std::string& ray_address);

}  // namespace fanfold::pool
