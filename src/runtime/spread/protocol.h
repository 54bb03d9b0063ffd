#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "net/wire.h"
#include "runtime/sequencer.h"

// What the root of a spread loop and its runners say to each other, beside what the task queue says.
namespace fanfold::runtime::spread {

inline constexpr net::Rank kRoot = 0;

// A task's description.
struct Order {
  std::uint64_t loop = 0;  // counts the runs of outermost loops
  Task task;
};

// What a task's result starts with. Its last pages follow.
struct Outcome {
  std::int64_t has_yielded = 0;  // it was broken off, and is to run again if it still matters
  std::int64_t has_drawn = 0;
  Clock::rep busy = 0;
};

// Of the tasks of the present loop.
struct Bounds {
  bool operator==(const Bounds&) const = default;

  // Those that start after this block no longer matter.
  std::int64_t stop_after = Sequencer::kNever;
  // Those that start after this one must yield rather than wait, since a task that is run again may need their slots.
  std::int64_t yield_after = Sequencer::kNever;
};

enum class ToRoot : std::uint8_t {
  hello,  // the runner's slots
  page,   // the task's id, and the page
  goodbye,
};

enum class ToRunner : std::uint8_t {
  loop,    // its number, and all that an elastic runner needs to run its tasks
  bounds,  // Bounds
  taken,   // the task's id, the page's size, and the answer if it used a file
};

// Lets those messages, which may be of any size, travel on the task queue's channels. They then keep their order among
// the queue's own, and are handled on the thread that the queue receives on.
class Tap final : public net::Transport {
 public:
  struct Duties {
    std::function<void(net::Rank from, net::WireReader& message)> hear;
    std::function<void()> tick;  // now and then, if it is given
    std::function<void()> lose_root;
  };

  // In a gang, the loss of any rank is passed on as that of the root.
  Tap(net::Transport& transport, net::Channel outgoing, bool is_gang, Duties duties)
      : transport_(transport), outgoing_(outgoing), is_gang_(is_gang), duties_(std::move(duties)) {}

  // Any thread may call it.
  void tell(net::Rank to, std::string_view heading, std::string_view body = {});

  [[nodiscard]] net::Rank rank() const override { return transport_.rank(); }
  [[nodiscard]] int ranks() const override { return transport_.ranks(); }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override;
  // It returns early, with nothing, once it has heard something that the caller may want to act on.
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override;

 private:
  // False if the event is the queue's.
  bool intercept(net::Event& event);

  net::Transport& transport_;
  net::Channel outgoing_;
  bool is_gang_;
  Duties duties_;
  std::mutex telling_;  // keeps the pieces of a message together
  std::map<net::Rank, net::WireWriter> pieces_;
  bool has_news_ = false;
  net::Deadline next_tick_;
};

}  // namespace fanfold::runtime::spread
