#include "queue_fixtures.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace fanfold::tasks::testing {

class Network::End : public net::Transport {
 public:
  End(Network& network, net::Rank rank) : network_(network), rank_(rank), mailbox_(network.mailboxes_[rank]) {}

  [[nodiscard]] net::Rank rank() const override { return rank_; }
  [[nodiscard]] int ranks() const override { return 1; }
  void send(net::Rank to, net::Channel channel, net::Buffer message) override {
    if (network_.meddle) network_.meddle(rank_);
    const std::scoped_lock lock(network_.mutex_);
    if (network_.killed_.contains(rank_) || network_.killed_.contains(to)) return;
    net::Event event{net::Event::Kind::message, rank_, std::move(message)};
    if (network_.frozen_.contains(rank_)) {
      network_.frozen_[rank_].emplace_back(channel, std::move(event));
    } else {
      network_.mailboxes_[to].put(channel, std::move(event));
    }
  }
  std::optional<net::Event> receive(net::Channel channel, net::Deadline deadline) override {
    return mailbox_.take(channel, deadline);
  }

 private:
  Network& network_;
  net::Rank rank_;
  net::Mailbox& mailbox_;
};

net::Transport& Network::transport(net::Rank rank) {
  const std::scoped_lock lock(mutex_);
  if (!ends_[rank]) ends_[rank] = std::make_shared<End>(*this, rank);
  return *ends_[rank];
}

void Network::kill(net::Rank rank) {
  const std::scoped_lock lock(mutex_);
  killed_.insert(rank);
  mailboxes_[0].report_loss(rank, "it was killed");
  mailboxes_[rank].report_loss(0, "it is out of reach");
}

void Network::freeze(net::Rank rank) {
  const std::scoped_lock lock(mutex_);
  frozen_[rank];
}

void Network::thaw(net::Rank rank) {
  const std::scoped_lock lock(mutex_);
  for (auto& [channel, event] : frozen_[rank]) mailboxes_[0].put(channel, std::move(event));
  frozen_.erase(rank);
}

void Board::post(const std::string& fact) {
  const std::scoped_lock lock(mutex_);
  ++facts_[fact];
  changed_.notify_all();
}

void Board::await(const std::string& fact, int times) {
  std::unique_lock lock(mutex_);
  EXPECT_TRUE(changed_.wait_for(lock, std::chrono::minutes(1), [&] { return facts_[fact] >= times; })) << fact;
}

int Board::count(const std::string& fact) {
  const std::scoped_lock lock(mutex_);
  return facts_[fact];
}

CheckedSource::CheckedSource(TaskId first, TaskId count, Board* board) : count_(count), board_(board) {
  for (TaskId task = first; task < first + count; ++task) waiting_.push_back(task);
}

void CheckedSource::post(const char* what, std::uint64_t number) {
  if (board_ != nullptr) board_->post(what + std::to_string(number));
}

std::optional<Task> CheckedSource::next_for(net::Rank /*runner*/) {
  if (waiting_.empty()) return std::nullopt;
  const TaskId task = waiting_.front();
  waiting_.pop_front();
  out_.insert(task);
  return Task{task, describe(task)};
}

void CheckedSource::finish(TaskId task, net::Rank runner, std::string_view result) {
  EXPECT_EQ(out_.erase(task) + std::erase(waiting_, task), 1) << "task " << task << " was not due to finish";
  results.emplace(task, result);
  finishers.emplace(task, runner);
  post("finished ", task);
}

void CheckedSource::take_back(TaskId task) {
  ASSERT_EQ(out_.erase(task), 1) << "task " << task << " was not out";
  waiting_.push_front(task);
  post("taken back ", task);
}

void CheckedSource::forget(net::Rank runner) { post("forgot ", runner); }

void echo(const Task& task, const Reply& reply) { reply.finish(task.description); }

Runner::Runner(Network& network, net::Rank rank, Board& board, Work work, RunnerSetup setup)
    : network_(network), rank_(rank), board_(board), work_(std::move(work)) {
  setup.leaving = &leaving_;
  thread_ = std::jthread([this, setup] {
    try {
      run_tasks(network_.transport(rank_), *this, setup);
    } catch (const std::exception& error) {
      error_ = error.what();
    }
    board_.post("ended " + std::to_string(rank_));
  });
}

Runner::~Runner() {
  if (!thread_.joinable()) return;
  network_.kill(rank_);
  thread_.join();
}

std::string Runner::join() {
  thread_.join();
  return error_;
}

void Runner::expect(const Task& task) { board_.post("expect " + std::to_string(task.id)); }

void Runner::give_up(const Task& task) { board_.post("give up " + std::to_string(task.id)); }

}  // namespace fanfold::tasks::testing
