#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "pool/client/messages.h"

namespace fanfold::pool {

// Talks to the daemon at a socket, if that is the user's own or root's. Any request may be repeated, so a daemon that
// goes away is asked again once it is back. One that was never there is an error.
class Client {
 public:
  using Clock = std::chrono::steady_clock;
  // How long a daemon that has gone away is waited for.
  enum class Patience : std::uint8_t { brief, endless };

  class TimedOut : public JobError {
   public:
    using JobError::JobError;
  };

  explicit Client(std::string socket, Patience patience = Patience::brief)
      : socket_(std::move(socket)), patience_(patience) {}

  // From then on, ask() throws TimedOut.
  void give_up_at(Clock::time_point deadline) { deadline_ = deadline; }

  // A refusal is thrown.
  template <class Answer>
  Answer ask(const Request& request) {
    Reply reply = exchange(request);
    if (!std::holds_alternative<Answer>(reply)) misunderstood();
    return std::get<Answer>(std::move(reply));
  }

 private:
  Reply exchange(const Request& request);
  // These return false, or nothing, if the daemon is not there.
  bool connect();
  std::optional<Reply> try_exchange(std::string_view frame);
  std::optional<std::string> receive(std::size_t size);
  void await(short events) const;
  [[noreturn]] void misunderstood() const;

  std::string socket_;
  Patience patience_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Descriptor connection_;
  bool has_connected_ = false;
};

}  // namespace fanfold::pool
