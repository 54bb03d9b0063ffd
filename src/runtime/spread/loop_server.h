#pragma once

#include <map>
#include <optional>

#include "runtime/spread/protocol.h"
#include "tasks/server.h"

namespace fanfold::runtime::spread {

class LoopSource;

// The task queue of a spread loop's root, and what it knows of the runners: for one round of a gang, or for all the
// loops of an elastic job.
class LoopServer {
 public:
  // For a gang, whose tasks never run twice.
  explicit LoopServer(net::Transport& transport);
  LoopServer(net::Transport& transport, const RunnerOptions& options);

  void serve(LoopSource& source);
  // Dismisses a gang's runners, of which there are so many, and reads all that they have sent.
  void close(std::int64_t runners);

  // For the source.
  [[nodiscard]] bool is_gang() const { return is_gang_; }
  [[nodiscard]] std::int64_t slots_of(net::Rank runner) const;
  tasks::TaskId new_id() { return ++last_id_; }
  void tell(net::Rank runner, const net::WireWriter& heading, std::string_view body = {});
  void acknowledge(net::Rank runner, tasks::TaskId task, std::int64_t bytes, std::string_view answer);

 private:
  LoopServer(net::Transport& transport, const RunnerOptions& options, const tasks::ServerSetup& setup, bool is_gang);
  void hear(net::Rank runner, net::WireReader& in);

  bool is_gang_;
  Tap tap_;
  LoopSource* source_ = nullptr;
  std::map<net::Rank, std::int64_t> slots_;
  std::int64_t goodbyes_ = 0;
  bool has_lost_ranks_ = false;
  tasks::TaskId last_id_ = 0;
  std::optional<tasks::Server> queue_;
};

}  // namespace fanfold::runtime::spread
