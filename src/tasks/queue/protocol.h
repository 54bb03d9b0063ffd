#pragma once

#include <cstdint>

#include "net/wire.h"

// A message of the task queue is a run of records, each a kind and then the fields named here. Polls are answered in
// order. Every task that a runner is given ends in exactly one `result`, `failure` or `give_back`, unless it leaves.
namespace fanfold::tasks {

// From a runner, on channels::kTasks.
enum class Request : std::uint8_t {
  hello,      // slots, ahead
  polls,      // how many
  may_start,  // TaskId; for a task under Caution
  piece,      // text: the next part of a large result
  result,     // TaskId, text: the last part
  failure,    // TaskId, net::Failure
  give_back,  // TaskId
  heartbeat,
  leaving,  // its polls are void
  left,
};

// From the root, on channels::kTaskReplies.
enum class Answer : std::uint8_t {
  task,    // seconds parked, backlog, TaskId, Caution, text
  empty,   // seconds parked
  start,   // TaskId
  revoke,  // TaskId: give it back, unless it has started
  dismissal,
};

// How a task is run that was with a runner when that was lost.
enum class Caution : std::uint8_t {
  none,
  announced,  // it starts only once the root knows
  alone,      // and nothing runs beside it
};

// The records for one peer that have not been sent yet.
class Outbox {
 public:
  Outbox(net::Transport& transport, net::Rank peer, net::Channel channel)
      : transport_(transport), peer_(peer), channel_(channel) {}

  template <class Kind>
  net::WireWriter& add(Kind kind) {
    if (writer_.bytes().size() >= kFullBytes) send();
    return writer_.put(kind);
  }
  [[nodiscard]] bool is_empty() const { return writer_.bytes().empty(); }
  void send() {
    if (!is_empty()) transport_.send(peer_, channel_, writer_.take());
  }

 private:
  static constexpr std::size_t kFullBytes = std::size_t{1} << 16;

  net::Transport& transport_;
  net::Rank peer_;
  net::Channel channel_;
  net::WireWriter writer_;
};

}  // namespace fanfold::tasks
