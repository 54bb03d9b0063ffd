#include <algorithm>
#include <array>
#include <sstream>

#include "base/error.h"
#include "base/suggest.h"
#include "pool/volcano/kinds.h"

namespace fanfold::pool::volcano {
namespace {

using Hook = sched::PluginConfig::Hook;

constexpr std::array<std::pair<std::string_view, sched::Action>, 7> kActions{{
    {"enqueue", sched::Action::enqueue},
    {"allocate", sched::Action::allocate},
    {"preempt", sched::Action::preempt},
    {"reclaim", sched::Action::reclaim},
    {"backfill", sched::Action::backfill},
    {"gangpreempt", sched::Action::preempt},
    {"gangreclaim", sched::Action::reclaim},
}};

constexpr std::array<std::pair<std::string_view, Hook>, 13> kSwitches{{
    {"enableJobOrder", Hook::job_order},
    {"enableTaskOrder", Hook::task_order},
    {"enableQueueOrder", Hook::queue_order},
    {"enableNodeOrder", Hook::node_order},
    {"enablePredicate", Hook::predicate},
    {"enableJobReady", Hook::job_ready},
    {"enableJobPipelined", Hook::job_pipelined},
    {"enableJobStarving", Hook::job_starving},
    {"enableJobEnqueued", Hook::job_enqueued},
    {"enablePreemptable", Hook::preemptable},
    {"enableReclaimable", Hook::reclaimable},
    {"enabledOverused", Hook::overused},
    {"enabledAllocatable", Hook::allocatable},
}};

void read_actions(Field& field, std::vector<sched::Action>& actions) {
  std::string written;
  for (const std::string& part :
       field.value().kind == Value::Kind::list ? field.strings() : std::vector{field.string()})
    written += part + ' ';
  std::ranges::replace(written, ',', ' ');
  std::istringstream words(written);
  actions.clear();
  for (std::string word; words >> word;) {
    const auto* known = std::ranges::find_if(kActions, [&](const auto& action) { return action.first == word; });
    if (known != kActions.end()) {
      if (std::ranges::find(actions, known->second) == actions.end()) actions.push_back(known->second);
    } else if (word == "shuffle") {
      field.ignore("but only its `shuffle`");
    } else {
      std::vector<std::string> names;
      for (const auto& action : kActions) names.emplace_back(action.first);
      field.refuse(text("there is no action `{}`; {}", word, help_with_name(word, names)));
    }
  }
  if (std::ranges::find(actions, sched::Action::allocate) == actions.end())
    field.refuse("lacks `allocate`, so nothing would ever start");
}

// The other arguments are about things that only Kubernetes has.
bool takes_argument(std::string_view plugin, std::string_view key) {
  if (plugin == "binpack") return key.starts_with("binpack.");
  if (plugin == "overcommit") return key == "overcommit-factor";
  return (plugin == "spread" || plugin == "nodeorder") &&
         (key == "spread.weight" || key == "leastrequested.weight" || key == "mostrequested.weight");
}

void read_plugin(Field& field, sched::Config& config) {
  std::string name = field.required()["name"].required().string();
  const std::vector<std::string> ours = sched::Config::plugin_names();
  if (std::ranges::find(ours, name) == ours.end()) {
    if (const auto near = similar_name(name, ours); near && name != "cdp")  // Volcano has one of that name
      field["name"].refuse(text("cannot be `{}`; did you mean `{}`?", name, *near));
    field.ignore(text("fanfold has no plugin `{}`", name));
    return;
  }
  sched::PluginConfig& plugin = config.tiers.back().emplace_back();
  plugin.name = std::move(name);
  for (const auto& [key, hook] : kSwitches) {
    if (!field[key].flag(true)) plugin.disabled.insert(hook);
  }
  for (Field& argument : field["arguments"].entries()) {
    if (argument && takes_argument(plugin.name, argument.key())) {
      plugin.arguments.emplace(argument.key(), argument.string());
    } else {
      argument.ignore();
    }
  }
  try {
    sched::Config{.tiers = {{plugin}}}.check();
  } catch (const InputError& error) {
    field.refuse(error.what());
  }
}

}  // namespace

sched::Config read_conf(Field& document) {
  sched::Config config = sched::Config::standard();
  if (document["actions"]) read_actions(document["actions"], config.actions);
  if (document["tiers"]) config.tiers.clear();
  for (Field& tier : document["tiers"].items()) {
    config.tiers.emplace_back();
    for (Field& plugin : tier["plugins"].required().items()) read_plugin(plugin, config);
  }
  for (Field& settings : document["configurations"].items()) {
    if (settings["name"].required().string() == "preempt") {
      config.preempt_within_jobs = settings["arguments"]["preemptWithinJobs"].flag(config.preempt_within_jobs);
    } else {
      settings.ignore();
    }
  }
  return config;
}

}  // namespace fanfold::pool::volcano
