#pragma once

#include "sched/placement/need.h"

namespace fanfold::sched {

// Where victims may come from.
enum class Scope : std::uint8_t {
  job,           // the job's own tasks of lower priority
  queue,         // jobs of lower priority in its queue
  other_queues,  // those that are above their share
  all_queues,    // the last two together
};

// Who may be evicted for a need, and what each node would cost.
class VictimRules {
 public:
  VictimRules(Session& session, const Need& need, Scope scope);
  VictimRules(const VictimRules&) = delete;
  VictimRules& operator=(const VictimRules&) = delete;
  ~VictimRules();

  // False if there is plainly nobody.
  [[nodiscard]] bool may_have_victims() const;
  [[nodiscard]] bool permits(int task) const;
  [[nodiscard]] int permitted_on(int node) const;
  // The task if it is surplus, or else its gang's core.
  [[nodiscard]] Victim victim_of(int task) const;
  [[nodiscard]] Source source_of(int task) const;

  struct Choice {
    int node;
    std::vector<int> tasks;  // one of each victim
  };
  // The node of the whole cluster where room for the task is cheapest, given that none has it free.
  [[nodiscard]] std::optional<Choice> cheapest_room(int task);

 private:
  // A victim, as one node sees it.
  struct Candidate {
    std::int64_t priority;
    Source source;
    int task;
    double cost = 0;
    double rate = 0;  // the cost of the room that it gives, the same for all of a job's tasks of one source
  };

  [[nodiscard]] bool permits_at_some_priority(int task) const;
  [[nodiscard]] std::int64_t priority_of(int task) const;
  void price(std::span<Candidate> alike, const Shape& shape) const;
  void list_candidates(const NodeInfo& node, const Shape& shape);
  [[nodiscard]] bool is_owed(const Candidate& candidate, const Amounts& frees) const;
  [[nodiscard]] bool take_until_it_fits(int node, const Amounts& request, Amounts& room);
  [[nodiscard]] Offer offer(int node, const Shape& shape);

  Session& session_;
  int job_;
  Scope scope_;
  std::int64_t priority_;  // that victims in the job or its queue must be below
  std::optional<double> drf_share_;
  NodeIndex::Question question_;

  std::vector<Candidate> candidates_;
  std::vector<std::pair<Candidate, Amounts>> taken_;  // by the last offer, with what each frees on the node
  std::vector<int> doubtful_nodes_;                   // their offers may improve once this search has ended
};

}  // namespace fanfold::sched
