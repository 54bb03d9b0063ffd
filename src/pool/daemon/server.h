#pragma once

#include <list>

#include "pool/daemon/connection.h"
#include "pool/daemon/pool.h"

namespace fanfold::pool {

// The daemon's one loop. It sleeps until a client, a node or a signal has something for it, and has no timer.
class Server {
 public:
  struct Parts {
    Pool& pool;
    Store& store;
    JobLogs& logs;
    int nodes;  // these three are descriptors
    int listener;
    int stop_signal;
    bool serves_others;
  };

  explicit Server(const Parts& parts);

  // Returns false once the daemon is told to stop.
  bool turn();

 private:
  void accept_clients();
  void shed_load();
  void drop_one();
  void change(Connection& connection);
  void try_answer(Connection& connection);
  std::optional<Reply> reply_to(Connection& connection);
  std::optional<Reply> read_logs(Connection& connection, const ReadLogs& request);
  void drop_unused_watches();

  Parts parts_;
  std::size_t most_connections_;
  bool lacks_descriptors_ = false;
  std::list<Connection> connections_;  // the oldest first
  std::set<int> watches_;
};

}  // namespace fanfold::pool
