#include <nlohmann/json.hpp>

#include "pool/client/reports.h"
#include "pool/client/wording.h"

namespace fanfold::pool {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json json_of(const sched::Resources& resources) {
  Json json = Json::object();
  for (const auto& [resource, amount] : resources) {
    json[resource] = resource == sched::kCpu ? Json(in_whole_units(resource, amount)) : Json(amount);
  }
  return json;
}

Json json_of(const JobView& job) {
  Json tasks = Json::array();
  for (const TaskView& task : job.tasks) {
    tasks.push_back({{"rank", tasks.size()},
                     {"role", task.role},
                     {"state", task.state},
                     {"node", task.node.empty() ? Json() : Json(task.node)},
                     {"request", json_of(task.request)},
                     {"cpus", task.cpus},
                     {"gpus", task.gpus},
                     {"exit_status", or_null(task.exit_status)}});
  }
  Json preempted_by = Json::array();
  Json preempted = Json::array();
  for (const Preemption& one : job.preemptions) {
    const auto entry = [&](JobId other) -> Json {
      return {
          {"job", other}, {"time", one.time}, {"action", one.action}, {"ranks", one.ranks}, {"whole", one.is_whole}};
    };
    if (one.victim == job.id) preempted_by.push_back(entry(one.for_job));
    if (one.for_job == job.id) preempted.push_back(entry(one.victim));
  }
  return {{"id", job.id},
          {"name", job.name},
          {"user", user_name(job.user)},
          {"uid", job.user},
          {"queue", job.queue},
          {"priority", job.priority},
          {"state", job.state},
          {"reason", job.reason},
          {"ranks", job.tasks.size()},
          {"min_ranks", job.min},
          {"attempt", job.attempt},
          {"exit_status", or_null(job.exit_status)},
          {"submitted", job.submitted},
          {"started", or_null(job.started)},
          {"finished", or_null(job.finished)},
          {"command", job.command.empty() ? Json() : Json(job.command)},
          {"tasks", tasks},
          {"preempted_by", preempted_by},
          {"preempted", preempted}};
}

}  // namespace

std::string status_json(const Overview& overview) {
  Json all = {{"version", 1},
              {"jobs", Json::array()},
              {"earlier_jobs", overview.earlier_jobs},
              {"nodes", Json::array()},
              {"queues", Json::array()}};
  for (const JobView& job : overview.jobs) all["jobs"].push_back(json_of(job));
  for (const auto& [node, used] : overview.nodes) {
    all["nodes"].push_back({{"name", node.name},
                            {"schedulable", node.schedulable},
                            {"labels", node.labels},
                            {"capacity", json_of(node.capacity)},
                            {"used", json_of(used)}});
  }
  for (const auto& [queue, used, jobs] : overview.queues) {
    all["queues"].push_back({{"name", queue.name},
                             {"open", queue.open},
                             {"weight", queue.weight},
                             {"priority", queue.priority},
                             {"reclaimable", queue.reclaimable},
                             {"capability", json_of(queue.capability)},
                             {"guarantee", json_of(queue.guarantee)},
                             {"used", json_of(used)},
                             {"jobs", jobs}});
  }
  // As ASCII, it cannot command a terminal either.
  return all.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace fanfold::pool
