#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "tasks/states/peer_line.h"

namespace fanfold::tasks {

// Asks a state's holders in turn, until one has sent all of it. Only the service thread calls it.
class PeerFetcher {
 public:
  struct Outcomes {
    std::function<void(StateId, net::Buffer)> arrived;
    // `excuses` says what each holder answered, and is empty if there was none.
    std::function<void(StateId, std::string excuses)> not_found;
  };

  PeerFetcher(PeerLine& line, BufferPool& pool, const StateStore::Options& options, Outcomes outcomes);

  void start(WantedState wanted);
  // Whether it is waiting for a peer's first answer.
  [[nodiscard]] bool is_asking(StateId id) const;

  // `event` is without its label.
  void on_answer(net::Event event, const PeerLabel& label);
  // Its fetches go on to their next holders, and it is not asked again.
  void shun(net::Rank peer, const std::string& excuse);
  // Gives up on silent peers, and returns when to call it again.
  net::Deadline expire(net::Deadline now);

 private:
  struct Fetch {
    WantedState wanted;
    std::size_t asked = 0;  // holders so far
    std::string excuses;
    net::Rank peer = 0;
    net::Deadline deadline;
    std::optional<std::uint64_t> bytes;  // known from the first piece
    std::uint64_t received = 0;
    net::Buffer state;
  };
  struct Shunned {
    std::string excuse;
    net::Deadline until;
  };

  void ask_next(Fetch fetch);
  void on_piece(Fetch& fetch, net::Buffer piece, const PeerLabel& label);
  Fetch take(std::uint64_t transfer);
  void move_on(std::uint64_t transfer, std::string_view excuse);

  PeerLine& line_;
  BufferPool& pool_;
  bool has_folder_;
  std::chrono::milliseconds patience_;
  Outcomes outcomes_;
  std::uint64_t transfers_ = 0;
  std::map<std::uint64_t, Fetch> fetches_;
  std::map<net::Rank, Shunned> shunned_;
};

}  // namespace fanfold::tasks
