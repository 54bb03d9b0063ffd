#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/function_ref.h"

namespace fanfold::sched {

// Where the room for a task comes from, cheapest first.
enum class Source : std::uint8_t { idle, releasing, promised_surplus, promised_gang, running_surplus, running_gang };

// What it costs to put one more task on a node. Less is better, and ties go to the first node by name.
struct Offer {
  bool refused = false;
  std::int64_t priority = 0;  // of the dearest victim, as `source`, `position` and `age` are
  Source source = Source::idle;
  double cost = 0;           // of all the victims
  int position = 0;          // falls as a surplus task's number rises
  std::int64_t penalty = 0;  // falls as the node's score rises
  int age = 0;

  auto operator<=>(const Offer&) const = default;
};
inline constexpr Offer kRefusal{.refused = true};

// Finds the node with the best offer in logarithmic time. Each kind of question has a tournament tree of the nodes,
// which is built when it is first asked, and afterwards looks again only at the nodes that have changed.
class NodeIndex {
 public:
  // All that offers depend on besides the node. An offer may also worsen unannounced, but never improve.
  struct Question {
    int shape = 0;
    int holder = -1;  // the most junior job whose hold binds the asker
    int scope = -1;   // the rest say who may be evicted, and for how many tasks
    int queue = -1;
    int tasks = 0;
    int job = -1;
    std::int64_t priority = 0;
    std::vector<int> lenders;

    auto operator<=>(const Question&) const = default;
  };
  struct Answer {
    int node;
    Offer offer;
  };
  using Offers = FunctionRef<Offer(int node)>;

  explicit NodeIndex(std::size_t nodes) : last_change_(nodes) {}

  void note_change(int node);
  // If there is an answer, it is from the last call of `offer_of`.
  [[nodiscard]] std::optional<Answer> best(const Question& question, Offers offer_of);

 private:
  struct Tree {
    void build(std::size_t nodes, Offers offer_of);
    void update(int node, const Offer& offer);
    void play(std::size_t match);

    std::vector<Offer> offers;
    std::vector<int> winners;
    std::size_t changes_seen = 0;
  };

  Tree& current_tree(const Question& question, Offers offer_of);

  std::vector<int> changes_;
  std::vector<std::size_t> last_change_;
  std::map<Question, Tree> trees_;
};

}  // namespace fanfold::sched
