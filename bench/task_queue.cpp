// usage: task_queue POLICY POLLERS LATENCY TASK_SECONDS (TASKS PAUSE)...
// Serves bursts of tasks, each followed by a pause, to two runners that are processes. Prints the seconds that the
// bursts took, the polls that arrived in the pauses, and the sum of the results.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <iostream>
#include <set>
#include <span>
#include <thread>

#include "net/gang/state.h"
#include "tasks/clock.h"
#include "tasks/queue/protocol.h"
#include "tasks/runner.h"
#include "tasks/server.h"

namespace fanfold::tasks {
namespace {

constexpr int kRanks = 3;

class Relay : public net::Transport {
 public:
  explicit Relay(net::Transport& inner) : inner_(inner) {}

  [[nodiscard]] net::Rank rank() const override { return inner_.rank(); }
  [[nodiscard]] int ranks() const override { return inner_.ranks(); }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    inner_.send(to, channel, std::move(message));
  }
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    return inner_.receive(channel, deadline);
  }

 private:
  net::Transport& inner_;
};

// Holds back all that is sent, as a long wire would.
class Delayed final : public Relay {
 public:
  Delayed(net::Transport& inner, double seconds) : Relay(inner), delay_(duration_of(seconds)) {}

  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    const std::scoped_lock lock(mutex_);
    letters_.push_back({Clock::now() + delay_, to, channel, std::move(message)});
    changed_.notify_one();
  }

 private:
  struct Letter {
    Time due;
    net::Rank to;
    net::Channel channel;
    net::Buffer message;
  };

  void deliver(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !letters_.empty(); })) {
      Letter letter = std::move(letters_.front());
      letters_.pop_front();
      lock.unlock();
      std::this_thread::sleep_until(letter.due);
      Relay::send(letter.to, letter.channel, std::move(letter.message));
      lock.lock();
    }
  }

  Clock::duration delay_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Letter> letters_;
  std::jthread courier_{[this](const std::stop_token& stop) { deliver(stop); }};
};

// Counts the polls in messages that begin with some, as all those of an idle runner do.
class PollCounter final : public Relay {
 public:
  using Relay::Relay;

  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    std::optional<net::Event> event = Relay::receive(channel, deadline);
    if (!event) return event;
    for (net::WireReader reader(*event); reader.left() > 0 && reader.get<Request>() == Request::polls;) {
      polls += reader.get<std::uint32_t>();
    }
    return event;
  }

  std::uint64_t polls = 0;
};

class Burst final : public Source {
 public:
  // It is not done before `end`.
  Burst(TaskId first, TaskId count, Time end = {}) : left_(count), end_(end) {
    for (TaskId task = first; task < first + count; ++task) waiting_.push_back(task);
  }

  std::optional<Task> next_for(net::Rank /*runner*/) override {
    if (waiting_.empty()) return std::nullopt;
    const TaskId task = waiting_.front();
    waiting_.pop_front();
    return Task{task};
  }
  void finish(TaskId task, net::Rank runner, std::string_view result) override {
    if (taken_back_.erase(task) > 0) std::erase(waiting_, task);
    sum += net::WireReader(result, runner).get<TaskId>();
    --left_;
  }
  void take_back(TaskId task) override {
    waiting_.push_front(task);
    taken_back_.insert(task);
  }
  [[nodiscard]] std::size_t backlog() const override { return waiting_.size(); }
  [[nodiscard]] bool is_done() const override { return left_ == 0 && Clock::now() >= end_; }
  [[nodiscard]] std::string describe(TaskId task) const override { return "task " + std::to_string(task); }

  TaskId sum = 0;

 private:
  std::deque<TaskId> waiting_;
  TaskId left_;
  std::set<TaskId> taken_back_;
  Time end_;
};

class Sleeper final : public Worker {
 public:
  explicit Sleeper(double seconds) : length_(duration_of(seconds)) {}

  void run(const Task& task, int /*slot*/, Reply reply) override {
    std::this_thread::sleep_for(length_);
    reply.finish({reinterpret_cast<const char*>(&task.id), sizeof task.id});
  }

 private:
  Clock::duration length_;
};

void serve_bursts(net::Transport& transport, std::span<const std::string> plan) {
  PollCounter counter(transport);
  Server server(counter, {.root_works = false});
  TaskId served = 0;
  TaskId sum = 0;
  double busy_seconds = 0;
  std::uint64_t idle_polls = 0;
  for (; plan.size() >= 2; plan = plan.subspan(2)) {
    const TaskId count = std::stoull(plan[0]);
    Burst burst(std::exchange(served, served + count), count);
    const Time start = Clock::now();
    server.serve(burst);
    busy_seconds += seconds_between(start, Clock::now());
    sum += burst.sum;

    counter.polls = 0;
    Burst pause(served, 0, Clock::now() + duration_of(std::stod(plan[1])));
    server.serve(pause);
    idle_polls += counter.polls;
  }
  std::cout << busy_seconds << ' ' << idle_polls << ' ' << sum << '\n';
}

void work(net::Transport& transport, std::span<const std::string> words) {
  constexpr double kCooldown = 0.1;  // the default would outlast the benchmark
  RunnerSetup setup{.pollers = {.initial = std::stoi(words[1]), .cooldown = kCooldown}};
  if (words[0] == "fixed") setup.pollers.policy = PollerOptions::Policy::fixed;
  if (words[0] == "linear") setup.pollers.policy = PollerOptions::Policy::linear;
  std::optional<Delayed> delayed;
  if (const double latency = std::stod(words[2]); latency > 0) delayed.emplace(transport, latency);
  Sleeper sleeper(std::stod(words[3]));
  run_tasks(delayed ? *delayed : transport, sleeper, setup);
}

void run(std::span<const std::string> words) {
  constexpr std::size_t kSettings = 4;
  if (words.size() < kSettings + 2) throw InputError("it takes POLICY POLLERS LATENCY TASK_SECONDS (TASKS PAUSE)...");
  GangOptions options{.ranks = kRanks, .secret = Gang::make_secret()};
  std::optional<Gang> gang(options);
  const std::string address = gang->root_address();
  for (net::Rank rank = 1; rank < kRanks && options.rank == 0; ++rank) {
    const pid_t child = fork();
    if (child < 0) throw JobError("cannot start a runner");
    if (child > 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    options.rank = rank;
    gang.emplace(options);
  }
  gang->connect(address);
  gang->state().run([&](net::Transport& transport, const std::atomic<bool>& /*failed*/) {
    if (options.rank == 0) {
      serve_bursts(transport, words.subspan(kSettings));
    } else {
      work(transport, words);
    }
  });
  gang.reset();
  while (wait(nullptr) > 0) continue;
}

}  // namespace
}  // namespace fanfold::tasks

int main(int count, char** words) {
  try {
    fanfold::tasks::run(std::vector<std::string>(words + 1, words + count));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
