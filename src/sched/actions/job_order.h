#pragma once

#include <queue>
#include <tuple>

#include "sched/session/session.h"

namespace fanfold::sched {

// The jobs that are waiting for a turn, by queue order and then job order.
class JobOrder {
 public:
  explicit JobOrder(const Session& session);

  struct Turn {
    int job;
    bool was_put_off;
  };

  void push(int job);
  // Puts the job back, and its queue behind all that have not been put off. So borrowers get only what others leave.
  void put_off(int job);
  [[nodiscard]] std::optional<Turn> pop();

 private:
  // What each plugin thinks of a job, and then its seniority. Less goes first.
  using Rank = std::pair<std::array<std::pair<std::int64_t, double>, 3>, int>;
  struct Line {
    std::priority_queue<Rank, std::vector<Rank>, std::greater<>> jobs;
    bool is_put_off = false;
  };

  [[nodiscard]] std::tuple<bool, std::int64_t, int, double, int> queue_rank(std::size_t queue) const;

  const Session& session_;
  std::vector<Line> lines_;
  std::vector<bool> is_overtaken_;
};

}  // namespace fanfold::sched
