#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <thread>

#include "net/wire.h"

// What the root of a spread loop and its runners say to each other. Each message starts with one of these.
namespace fanfold::runtime::spread {

inline constexpr net::Rank kRoot = 0;

enum class ToRoot : std::uint8_t {
  want,       // how many more tasks
  page_part,  // bytes that the next page starts with
  page,       // the task's first block, the Page, and its last bytes
  leave,      // nothing follows, in this message or after it
};

enum class ToRunner : std::uint8_t {
  task,
  no_more,
  taken,     // the task's first block, the page's size, and the error of a `write`
  stop,      // a block: tasks that start after it no longer matter
  farewell,  // the answer to `leave`, and the last message
};

// A thread that hands a channel's messages to `handle`, until that returns false. It calls `tick` now and then, if
// there is one. If a peer is lost or something throws, it calls `give_up` and ends.
class Listener {
 public:
  struct Duties {
    std::function<bool(net::Event&)> handle;
    std::function<void()> give_up;
    std::function<void()> tick;
  };

  Listener(net::Transport& transport, net::Channel channel, Duties duties);
  // Interrupts the thread unless it was waited for, which leaves the channel unfit for use.
  ~Listener();

  // Throws what made it give up.
  void wait();

 private:
  void listen();

  net::Transport& transport_;
  net::Channel channel_;
  Duties duties_;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace fanfold::runtime::spread
