#include <gtest/gtest.h>

#include <future>

#include "base/error.h"
#include "net/channels.h"
#include "queue_fixtures.h"
#include "tasks/queue/protocol.h"

namespace fanfold::tasks::testing {
namespace {

constexpr double kNever = 1e6;
const ServerSetup kPatient{.least_lease = kNever, .silence = kNever, .patience = kNever};

class Queue : public ::testing::Test {
 protected:
  void start(const RunnerOptions& options = {}, const ServerSetup& setup = kPatient) {
    server_.emplace(network_.transport(0), options, setup);
  }
  std::future<void> serve_beside(Source& source) {
    return std::async(std::launch::async, [this, &source] { server_->serve(source); });
  }
  template <class Error>
  std::string error_of(Source& source) {
    try {
      server_->serve(source);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }
  // Posts "running T", and ends once "release" has been posted.
  Work gated(const std::string& result) {
    return [this, result](const Task& task, const Reply& reply) {
      board_.post("running " + std::to_string(task.id));
      board_.await("release");
      reply.finish(result);
    };
  }

  Network network_;
  Board board_;
  std::optional<Server> server_;
};

TEST_F(Queue, ServesOneSourceAfterAnotherByEveryPolicy) {
  using Policy = PollerOptions::Policy;
  start();
  Runner own(network_, 0, board_, echo, {.pollers = {.policy = Policy::fixed, .initial = 8}});
  Runner linear(network_, 7, board_, echo, {.slots = 3, .pollers = {.policy = Policy::linear, .cooldown = 0.001}});
  Runner reactive(network_, 100000, board_, echo, {.slots = 2, .ahead = 2});
  // Until all three have been heard, and so will be dismissed.
  std::set<net::Rank> heard;
  for (TaskId cycle = 0; cycle < 50 || heard.size() < 3; ++cycle) {
    CheckedSource source(cycle * 100, cycle % 40);
    server_->serve(source);
    ASSERT_EQ(source.results.size(), cycle % 40);
    for (const auto& [task, result] : source.results) EXPECT_EQ(result, source.describe(task));
    for (const auto& [task, rank] : source.finishers) heard.insert(rank);
  }
  server_.reset();
  EXPECT_EQ(own.join() + linear.join() + reactive.join(), "");
}

TEST_F(Queue, ALostRunnersTasksGoToOneThatJoinsLater) {
  start();
  CheckedSource source(1, 3, &board_);
  const Runner first(network_, 1, board_, gated("first"), {.ahead = 1});
  auto serving = serve_beside(source);
  board_.await("running 1");
  board_.await("expect 2");
  network_.kill(1);
  board_.await("forgot 1");
  board_.post("release");
  const Runner second(network_, 2, board_);
  serving.get();
  EXPECT_EQ(source.finishers, (std::map<TaskId, net::Rank>{{1, 2}, {2, 2}, {3, 2}}));
}

TEST_F(Queue, ALeavingRunnerFinishesWhatItHasStartedAndGivesBackTheRest) {
  start();
  CheckedSource source(1, 3, &board_);
  Runner first(network_, 1, board_, gated("first"), {.ahead = 1});
  auto serving = serve_beside(source);
  board_.await("running 1");
  board_.await("expect 2");
  first.leave();
  board_.await("give up 2");
  board_.post("release");
  EXPECT_EQ(first.join(), "");
  const Runner second(network_, 2, board_);
  serving.get();
  EXPECT_EQ(source.finishers, (std::map<TaskId, net::Rank>{{1, 1}, {2, 2}, {3, 2}}));
  EXPECT_EQ(board_.count("forgot 1"), 1);
}

TEST_F(Queue, AStuckRunnersTaskIsHandedOutAgainAndItsLateErrorDropped) {
  start({.task_timeout = 0.01});
  CheckedSource source(1, 1, &board_);
  const Runner stuck(network_, 1, board_, [&](const Task& task, const Reply& reply) {
    if (task.id != 1) return echo(task, reply);
    gated("")(task, {[](const std::string& /*result*/) {}});
    throw JobError("too late");
  });
  auto serving = serve_beside(source);
  board_.await("running 1");
  Runner other(network_, 2, board_);
  serving.get();
  EXPECT_EQ(source.finishers.at(1), 2);

  network_.kill(2);
  board_.post("release");
  CheckedSource next(2, 1);
  server_->serve(next);
  EXPECT_EQ(next.finishers.at(2), 1);
}

TEST_F(Queue, ALongTaskOutlastsItsLeaseAndStillCounts) {
  start({.task_timeout = 0.01, .task_tries = 1});
  CheckedSource source(1, 1, &board_);
  const Work slow = [&](const Task& task, const Reply& reply) {
    board_.post("run");
    board_.await("taken back 1", board_.count("give up 1") + 1);
    echo(task, reply);
  };
  const Runner runner(network_, 1, board_, slow, {.slots = 2, .ahead = 1});
  server_->serve(source);
  EXPECT_EQ(source.results.at(1), "task 1");
  EXPECT_EQ(board_.count("run"), 1);
}

TEST_F(Queue, ASilentRunnerLosesItsTasksAndIsWelcomeBack) {
  start({}, {.least_lease = kNever, .silence = 0.02, .patience = kNever});
  CheckedSource source(1, 1, &board_);
  const Runner silent(network_, 1, board_, [&](const Task& task, const Reply& reply) {
    if (task.id == 1) network_.freeze(1);
    board_.post("frozen");
    echo(task, reply);
  });
  auto serving = serve_beside(source);
  board_.await("frozen");
  Runner other(network_, 2, board_);
  serving.get();
  EXPECT_EQ(source.finishers.at(1), 2);

  network_.kill(2);
  network_.thaw(1);
  CheckedSource next(2, 1);
  server_->serve(next);
  EXPECT_EQ(next.finishers.at(2), 1);
}

TEST_F(Queue, ATaskThatKillsItsRunnersIsNamedAndNoneBesideIt) {
  start({.task_tries = 2});
  CheckedSource source(1, 8, &board_);
  auto serving = std::async(std::launch::async, [&] {
    const std::string error = error_of<JobError>(source);
    board_.post("next");
    return error;
  });
  std::deque<Runner> runners;
  // The first loss shows nothing, in the second it has company, and in the third it is alone.
  for (net::Rank rank = 1; rank <= 3; ++rank) {
    const Work deadly = [&, rank](const Task& task, const Reply& reply) {
      if (task.id == 5) network_.kill(rank);
      echo(task, reply);
    };
    runners.emplace_back(network_, rank, board_, deadly, RunnerSetup{.slots = 3, .ahead = 2});
    board_.await("forgot " + std::to_string(rank));
  }
  EXPECT_EQ(serving.get(),
            "a task keeps killing its runners: task 5\n"
            "  2 runners were lost while running it, and the last, rank 3, ran nothing else: it was killed\n"
            "  help: if something else is ending them, raise --task-tries");
}

TEST_F(Queue, AnErrorKeepsItsClassAndTextAndTheServerGoesOn) {
  start();
  const Runner runner(network_, 4, board_, [](const Task& task, const Reply& reply) {
    if (task.id == 1) throw InputError("no such file");
    if (task.id == 2) reply.fail(std::make_exception_ptr(JobError("the disk is full")));
    if (task.id != 3) echo(task, reply);
  });
  CheckedSource thrown(1, 1);
  CheckedSource failed(2, 1);
  CheckedSource unanswered(3, 1);
  CheckedSource sound(4, 5);
  EXPECT_EQ(error_of<InputError>(thrown), "no such file");
  EXPECT_EQ(error_of<JobError>(failed), "the disk is full\n  on rank 4");
  EXPECT_NE(error_of<InternalError>(unanswered).find("without a result"), std::string::npos);
  EXPECT_EQ(error_of<JobError>(sound), "no error");
}

TEST_F(Queue, ALargeResultArrivesWholeFromAnotherThread) {
  start();
  std::string large(std::size_t{33} << 20, ' ');
  for (std::size_t at = 0; at < large.size(); at += 1001) large[at] = static_cast<char>(at);
  std::jthread later;
  const Runner runner(network_, 1, board_, [&](const Task& /*task*/, const Reply& reply) {
    later = std::jthread([&large, reply] { reply.finish(large); });
  });
  CheckedSource source(1, 1);
  server_->serve(source);
  EXPECT_TRUE(source.results.at(1) == large);
}

TEST_F(Queue, SaysSoWhenThereIsWorkButNoRunner) {
  start({.job_file = "job.json"}, {.patience = 0.001, .note = [&](const std::string& note) { board_.post(note); }});
  CheckedSource source(1, 1);
  auto serving = serve_beside(source);
  board_.await("tasks are waiting, but there is no runner; add one with `fanfold join job.json`");
  const Runner runner(network_, 1, board_);
  serving.get();
}

TEST_F(Queue, FailsWhenNoRunnerIsLeftAndNoneCanJoin) {
  start({.root_works = false});
  const Runner runner(network_, 1, board_, [&](const Task& /*task*/, const Reply& /*reply*/) { network_.kill(1); });
  CheckedSource source(1, 1);
  EXPECT_EQ(error_of<JobError>(source), "no runner is left, and without --job-file none can join");
}

TEST_F(Queue, ARunnerFailsWhenTheRootIsLost) {
  Runner runner(network_, 1, board_);
  network_.kill(1);
  EXPECT_EQ(runner.join(), "the job's root was lost: it is out of reach");
}

TEST_F(Queue, RefusesMalformedMessages) {
  const auto greeting = [] {
    return net::WireWriter().put(Request::hello).put<std::uint16_t>(1).put<std::uint16_t>(0);
  };
  std::vector<net::WireWriter> messages{net::WireWriter(), net::WireWriter().put(Request::heartbeat),
                                        greeting().put<std::uint8_t>(200), greeting().put(Request::polls).put(~0U),
                                        greeting().put(Request::result).put(TaskId{1}).put_text("never lent")};
  start();
  net::Rank rank = 0;
  for (net::WireWriter& message : messages) {
    network_.transport(++rank).send(0, net::channels::kTasks, message.take());
    CheckedSource source(1, 1);
    EXPECT_NE(error_of<JobError>(source).find("malformed"), std::string::npos) << rank;
  }
}

}  // namespace
}  // namespace fanfold::tasks::testing
