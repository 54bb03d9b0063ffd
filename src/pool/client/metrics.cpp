#include <initializer_list>

#include "base/printable.h"
#include "pool/client/reports.h"

namespace fanfold::pool {
namespace {

std::string label_text(std::string_view value) {
  std::string escaped;
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<const char*, std::string_view>>;

  Exposition& family(const char* name, const char* type, const char* help) {
    name_ = name;
    text_ += text("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }

  template <class Number>
  void sample(Number value, Labels labels = {}) {
    std::string written;
    for (const auto& [label, content] : labels) {
      written += text("{}{}=\"{}\"", written.empty() ? '{' : ',', label, label_text(content));
    }
    text_ += text("{}{}{} {}\n", name_, written, written.empty() ? "" : "}", value);
  }

  // Those that `also` names are given too, so that a series does not vanish when it is 0.
  void resources(const char* label, const std::string& owner, sched::Resources amounts, const sched::Resources& also) {
    for (const auto& [resource, amount] : also) amounts.try_emplace(resource, 0);
    for (const auto& [resource, amount] : amounts) {
      sample(in_whole_units(resource, amount), {{label, owner}, {"resource", resource}});
    }
  }

  std::string take() { return std::move(text_); }

 private:
  const char* name_ = "";
  std::string text_;
};

void add_counters(Exposition& out, const Counters& counters) {
  out.family("fanfold_pool_jobs_submitted_total", "counter", "Jobs accepted.").sample(counters.submitted);
  out.family("fanfold_pool_jobs_finished_total", "counter", "Jobs that have ended, by their last state.");
  for (const auto& [state, count] : counters.finished) out.sample(count, {{"state", state}});
  out.family("fanfold_pool_tasks_started_total", "counter", "Tasks started.").sample(counters.starts);
  out.family("fanfold_pool_tasks_evicted_total", "counter", "Tasks stopped to make room for others.");
  for (const auto& [action, count] : counters.evictions) out.sample(count, {{"action", action}});
  out.family("fanfold_pool_cycles_total", "counter", "Scheduling cycles.").sample(counters.cycles);
  out.family("fanfold_pool_cycle_seconds_total", "counter", "Time spent in them.").sample(counters.cycle_seconds);
  out.family("volcano_total_preemption_attempts", "counter", "Nodes whose victims passed validation.")
      .sample(counters.preemption_attempts);
  out.family("volcano_pod_preemption_victims", "gauge", "Victims permitted on the last node examined.")
      .sample(counters.preemption_victims);
}

}  // namespace

std::string metrics_text(const Overview& overview) {
  Exposition out;
  out.family("fanfold_pool_jobs", "gauge", "Unfinished jobs.");
  for (const auto& [queue, used, jobs] : overview.queues) {
    for (const auto& [state, count] : jobs) out.sample(count, {{"queue", queue.name}, {"state", state}});
  }
  sched::Resources offered;
  out.family("fanfold_pool_node_capacity", "gauge", "What a node offers, in CPUs, bytes or pieces.");
  for (const auto& [node, used] : overview.nodes) {
    out.resources("node", node.name, node.capacity, {});
    offered.insert(node.capacity.begin(), node.capacity.end());
  }
  out.family("fanfold_pool_node_used", "gauge", "What the tasks on a node hold.");
  for (const auto& [node, used] : overview.nodes) out.resources("node", node.name, used, node.capacity);
  out.family("fanfold_pool_queue_used", "gauge", "What the tasks of a queue hold.");
  for (const auto& [queue, used, jobs] : overview.queues) out.resources("queue", queue.name, used, offered);
  add_counters(out, overview.counters);
  return out.take();
}

}  // namespace fanfold::pool
