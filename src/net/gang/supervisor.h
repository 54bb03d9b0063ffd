#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <set>
#include <thread>

#include "base/function_ref.h"
#include "net/gang/failure.h"
#include "net/gang/job_transport.h"

namespace fanfold::net {

// Makes ranks a rigid gang: a job ends on all of them together, and fails on all if one fails, dies or falls silent.
// Each rank has one, with a thread that exchanges heartbeats with rank 0. Rank 0 decides which cause was the first.
class Supervisor {
 public:
  using Seconds = std::chrono::duration<double>;
  using Work = FunctionRef<void(Transport&, const std::atomic<bool>& failed)>;

  struct Options {
    std::optional<Seconds> patience;                     // with a silent rank; without it there are no heartbeats
    std::function<void(std::exception_ptr)> when_stuck;  // as in GangOptions
  };

  Supervisor(MailboxTransport& transport, Options options);
  ~Supervisor();

  // Returns once `work` has on all ranks, or throws the first cause.
  void run(Work work);

  [[nodiscard]] bool has_lost_root() const;
  // Why the ranks can no longer be expected to leave together, or empty.
  [[nodiscard]] std::string damage() const;

 private:
  enum class Say : std::uint8_t;
  struct Job {
    Job(MailboxTransport& shared, std::uint64_t number) : transport(shared, number) {}

    JobTransport transport;
    std::optional<Failure> cause;
    Seconds since_cause{};
    std::set<Rank> ended;                     // as far as this rank knows
    const std::atomic<bool>* stop = nullptr;  // of the job's JobControl, until it has been heeded
    bool is_running = false;
    bool is_decided = false;
  };

  void watch();
  void handle(const Event& event);
  void let_pass(Seconds time);
  void heed_stop(std::uint64_t number, Job& job);
  void lose(Rank rank, const std::string& cause);
  Job& job_of(std::uint64_t number);
  void note_end(Job& job, Rank rank, const std::optional<Failure>& failure);
  void advance(std::uint64_t number, Job& job);
  void say(Rank to, Say what, std::uint64_t job = 0, const std::optional<Failure>& failure = {});
  void say_to_others(Say what, std::uint64_t job, const std::optional<Failure>& failure = {});

  MailboxTransport& transport_;
  Options options_;
  bool is_root_;

  mutable std::mutex mutex_;  // guards what follows
  std::condition_variable decided_;
  std::map<std::uint64_t, Job> jobs_;  // the present one, and any that other ranks are ahead with
  std::uint64_t present_ = 0;
  std::map<Rank, Seconds> silence_;  // of the ranks that are watched
  std::set<Rank> lost_;
  std::optional<Failure> first_loss_;
  std::string damage_;

  std::thread watcher_;
};

}  // namespace fanfold::net
