#include <limits>
#include <utility>

#include "base/counted.h"
#include "base/error.h"
#include "sched/placement/need.h"
#include "sched/plugins/gang.h"
#include "sched/plugins/predicates.h"
#include "sched/plugins/proportion.h"
#include "sched/reasons/reasons.h"
#include "sched/reasons/wording.h"

namespace fanfold::sched {
namespace {

constexpr std::size_t kMostNames = 3;
constexpr int kNobody = std::numeric_limits<int>::max();

// What the nodes that suit a shape will have free.
struct Supply {
  Amounts free;
  std::int64_t slots = 0;
  int nearest_node = -1;  // to having room for one more
  Amounts nearest_lack;
  int first_holder = kNobody;
};

Supply supply_for(const Session& session, const Shape& shape) {
  Supply supply;
  double least_lack = 0;
  for (int id = 0; std::cmp_less(id, session.nodes.size()); ++id) {
    const NodeInfo& node = session.nodes[id];
    if (!shape.request.fits(node.capacity) || !passes_predicates(session, shape, node)) continue;
    Amounts room = node.future_idle();
    room.raise_to({});
    const std::int64_t slots = shape.request.times_in(room, std::numeric_limits<int>::max());
    supply.free += room;
    supply.slots += slots;
    for (const Hold& hold : node.holds) {
      if (!shape.request.any_requested([&](std::size_t r) { return hold.amounts[r] > 0; })) continue;
      supply.first_holder = std::min(supply.first_holder, hold.job);
    }

    Amounts one_more;
    one_more.add(shape.request, slots + 1);
    if (!one_more.fits(node.capacity)) continue;
    const Amounts lack = one_more.beyond(room);
    if (const double part = lack.share_of(shape.request); supply.nearest_node < 0 || part < least_lack) {
      least_lack = part;
      supply.nearest_node = id;
      supply.nearest_lack = lack;
    }
  }
  return supply;
}

class Explainer {
 public:
  explicit Explainer(Session& session) : session_(session), stopping_in_queue_(session.queues.size()) {
    for (const TaskInfo& task : session.tasks) {
      if (task.state != TaskState::releasing) continue;
      stopping_on_node_.emplace_back(task.node, task.job);
      std::vector<int>& jobs = stopping_in_queue_[session.jobs[task.job].queue];
      if (jobs.empty() || jobs.back() != task.job) jobs.push_back(task.job);
    }
    std::sort(stopping_on_node_.begin(), stopping_on_node_.end());
  }

  std::string explain(int id) {
    const JobInfo& job = session_.jobs[id];
    if (!job.obstacle.empty()) return job.obstacle;
    if (job.count(TaskState::pipelined) > 0) return why_promised(id);
    if (gang::is_stopping(job)) return "waits for the rest of its own tasks to stop";
    if (!gang::is_pipelined(job)) {
      const std::vector<Need>& needs = feasible_minimums(session_, id);
      return needs.empty() ? why_impossible(session_, id).value_or("") : why_unplaced(needs[0]);
    }
    const auto pending = session_.tasks_of(id, [](const TaskInfo& task) { return task.state == TaskState::pending; });
    return text("has its minimum, and {} more to start; the next {}", pending.size(),
                why_unplaced(Need(session_, {pending[0]}, false)));
  }

 private:
  [[nodiscard]] std::string name_of(int job) const { return text("`{}`", session_.jobs[job].spec->name); }

  [[nodiscard]] std::string why_promised(int job) const {
    std::set<int> nodes;
    for (const int task : session_.tasks_of(job, [](const TaskInfo& t) { return t.state == TaskState::pipelined; })) {
      const NodeInfo& node = session_.nodes[session_.tasks[task].node];
      if (session_.shape_of(task).request.overdraws(node.idle - node.pipelined))
        nodes.insert(session_.tasks[task].node);
    }
    std::set<int> on_nodes;
    for (const int node : nodes) {
      auto entry = std::lower_bound(stopping_on_node_.begin(), stopping_on_node_.end(), std::pair(node, 0));
      for (; entry != stopping_on_node_.end() && entry->first == node; ++entry) on_nodes.insert(entry->second);
    }
    // If its nodes have room, it is its queue that has none.
    const std::vector<int> jobs =
        on_nodes.empty() ? stopping_in_queue_[session_.jobs[job].queue] : std::vector(on_nodes.begin(), on_nodes.end());
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(jobs.size(), kMostNames); ++i) names.push_back(name_of(jobs[i]));
    if (jobs.size() > kMostNames) names.push_back(counted(std::ssize(jobs) - std::ssize(names), "other job"));
    return text("has been promised room, and waits for tasks of {} to stop", listed(names));
  }

  std::string why_unplaced(const Need& need) {
    if (missing_action(session_, need.total)) {
      return text("needs the `{}` action", need.total.is_nothing() ? "backfill" : "allocate");
    }
    int holder = kNobody;
    for (const Need::Group group : need.groups) holder = std::min(holder, supply(group.shape).first_holder);
    const Amounts ceiling = proportion::ceiling(session_, need.job, need.total);
    if (!need.total.fits(proportion::headroom(session_, need.job, ceiling))) {
      for (const Hold& hold : session_.queue_of(need.job).holds) holder = std::min(holder, hold.job);
    }

    std::optional<std::string> lack = lack_in_queue(need, ceiling);
    if (!lack) lack = lack_on_nodes(need);
    if (holder < need.job) {
      return lack ? text("{}, and is held behind {}", *lack, name_of(holder))
                  : text("is held behind {}, which waits for the same room", name_of(holder));
    }
    if (lack) return *lack + about_preemption(need);
    // Room that an eviction has left over is shared out once its tasks have gone.
    if (!need.is_mixed()) return "waits for the room of tasks that are stopping";
    return text("needs {} for tasks that do not fit the free room together", amounts_text(session_, need.total));
  }

  [[nodiscard]] std::optional<std::string> lack_in_queue(const Need& need, const Amounts& ceiling) const {
    const QueueInfo& queue = session_.queue_of(need.job);
    const Amounts over_limit = need.total.beyond(proportion::hard_ceiling(session_, queue) - queue.allocated);
    const bool is_limit = !over_limit.is_nothing();
    const Amounts lack = is_limit ? over_limit : need.total.beyond(ceiling - queue.allocated);
    if (lack.is_nothing()) return std::nullopt;
    return text("needs {} than queue `{}` has left of its {} of {}", amounts_text(session_, lack, true),
                queue.spec->name, is_limit ? "quota" : "fair share",
                amounts_text(session_, is_limit ? queue.limit : ceiling, lack));
  }

  std::optional<std::string> lack_on_nodes(const Need& need) {
    for (const Need::Group group : need.groups) {
      const Shape& shape = session_.shapes[group.shape];
      const Supply& left = supply(group.shape);
      if (left.slots >= group.count) continue;
      const std::string labels = labelled(session_, shape);
      if (left.nearest_node < 0) {
        return text("needs {} on a node{}, and no more fit there", amounts_text(session_, shape.request), labels);
      }
      Amounts request;
      request.add(shape.request, group.count);
      if (const Amounts lack = request.beyond(left.free); !lack.is_nothing()) {
        return text("needs {}{}", amounts_text(session_, lack, true), labels.empty() ? "" : " on nodes" + labels);
      }
      return text("needs room for {} of {}, but what is free is spread over the nodes{}: `{}` is nearest, and lacks {}",
                  counted(group.count - left.slots, left.slots > 0 ? "more task" : "task"),
                  amounts_text(session_, shape.request), labels, session_.nodes[left.nearest_node].spec->name,
                  amounts_text(session_, left.nearest_lack));
    }
    if (!need.is_mixed()) return std::nullopt;
    const Amounts lack = need.total.beyond(all_free());
    if (lack.is_nothing()) return std::nullopt;
    return "needs " + amounts_text(session_, lack, true);
  }

  [[nodiscard]] std::string about_preemption(const Need& need) const {
    if (!need.core || !session_.tiers.evicts_by(Action::preempt)) return "";
    return session_.jobs[need.job].spec->preempts ? "; preempting lower priorities would not free enough"
                                                  : "; it never preempts";
  }

  const Supply& supply(int shape) {
    const auto [entry, is_new] = supplies_.try_emplace(shape);
    if (is_new) entry->second = supply_for(session_, session_.shapes[shape]);
    return entry->second;
  }

  const Amounts& all_free() {
    const Labels none;
    if (!all_free_) all_free_ = supply_for(session_, {.selector = &none}).free;
    return *all_free_;
  }

  Session& session_;
  std::vector<std::pair<int, int>> stopping_on_node_;
  std::vector<std::vector<int>> stopping_in_queue_;
  std::map<int, Supply> supplies_;
  std::optional<Amounts> all_free_;
};

}  // namespace

std::vector<Wait> explain_waits(Session& session) {
  Explainer explainer(session);
  std::vector<Wait> waits;
  for (int id = 0; std::cmp_less(id, session.jobs.size()); ++id) {
    const JobInfo& job = session.jobs[id];
    if (job.count(TaskState::pending) + job.count(TaskState::pipelined) > 0) {
      waits.push_back({job.index, explainer.explain(id)});
    }
  }
  return waits;
}

}  // namespace fanfold::sched
