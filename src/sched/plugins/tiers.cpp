#include "sched/plugins/tiers.h"

#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/suggest.h"
#include "sched/snapshot.h"

namespace fanfold::sched {
namespace {

struct PluginEntry {
  std::string name;
  Plugin plugin;
  std::vector<Hook> hooks;
};

const std::vector<PluginEntry>& plugin_table() {
  using enum Hook;
  static const std::vector<PluginEntry> kTable = {
      {"priority", Plugin::priority, {job_order, task_order, job_starving, preemptable}},
      {"gang", Plugin::gang, {job_order, job_ready, job_pipelined, job_starving, preemptable}},
      {"conformance", Plugin::conformance, {preemptable, reclaimable}},
      {"drf", Plugin::drf, {job_order, preemptable}},
      {"proportion", Plugin::proportion, {queue_order, job_enqueued, reclaimable, overused, allocatable}},
      {"predicates", Plugin::predicates, {predicate}},
      {"binpack", Plugin::binpack, {node_order}},
      {"spread", Plugin::spread, {node_order}},
      {"nodeorder", Plugin::spread, {node_order}},
      {"overcommit", Plugin::overcommit, {job_enqueued}},
  };
  return kTable;
}

std::string hint(std::string_view name, const std::vector<std::string>& known) {
  if (const auto similar = similar_name(name, known)) return text("did you mean `{}`?", *similar);
  std::string list;
  for (const std::string& each : known) list += (list.empty() ? "" : ", ") + each;
  return list.empty() ? "it takes none" : "there are " + list;
}

const PluginEntry& find_plugin(const std::string& name) {
  for (const PluginEntry& entry : plugin_table()) {
    if (entry.name == name) return entry;
  }
  fail<InputError>("there is no scheduler plugin `{}`; {}", name, hint(name, Config::plugin_names()));
}

// Reads a plugin's arguments, and remembers which were asked for so that it can refuse the others.
class Arguments {
 public:
  explicit Arguments(const PluginConfig& plugin) : plugin_(plugin) {}

  std::string_view words(const std::string& name) {
    known_.push_back(name);
    const auto found = plugin_.arguments.find(name);
    return found == plugin_.arguments.end() ? std::string_view() : found->second;
  }

  double number(const std::string& name, double otherwise, int least = 0) {
    constexpr int kMost = 1'000'000;
    const std::string_view given = words(name);
    if (!plugin_.arguments.contains(name)) return otherwise;
    double value = 0;
    const auto [end, error] = std::from_chars(given.begin(), given.end(), value);
    if (error == std::errc() && end == given.end() && value >= least && value <= kMost) return value;
    fail<InputError>("`{}` of plugin `{}` must be a number from {} to {}, not `{}`", name, plugin_.name, least, kMost,
                     given);
  }

  void ignore_all_that_start(std::string_view prefix) {
    for (const auto& [name, value] : plugin_.arguments) {
      if (name.starts_with(prefix)) known_.push_back(name);
    }
  }

  void refuse_others() const {
    for (const auto& [name, value] : plugin_.arguments) {
      if (std::find(known_.begin(), known_.end(), name) != known_.end()) continue;
      fail<InputError>("plugin `{}` has no argument `{}`; {}", plugin_.name, name, hint(name, known_));
    }
  }

 private:
  const PluginConfig& plugin_;
  std::vector<std::string> known_;
};

std::vector<Scoring> read_binpack(Arguments& arguments) {
  Scoring scoring{.packs = true, .weight = arguments.number("binpack.weight", 1)};
  scoring.resource_weights = {{kCpu, arguments.number("binpack.cpu", 1)},
                              {kMemory, arguments.number("binpack.memory", 1)}};
  const std::string_view list = arguments.words("binpack.resources");
  constexpr std::string_view kSeparators = ", \t\n";
  for (std::size_t start = list.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const std::size_t end = list.find_first_of(kSeparators, start);
    const std::string name(list.substr(start, end - start));
    scoring.resource_weights[name] = arguments.number("binpack.resources." + name, 1);
    start = list.find_first_not_of(kSeparators, end);
  }
  return {scoring};
}

std::vector<Scoring> read_spread(Arguments& arguments) {
  // Volcano's nodeorder also weighs things that only Kubernetes has.
  for (const char* name :
       {"nodeaffinity", "podaffinity", "balancedresource", "tainttoleration", "imagelocality", "podtopologyspread"}) {
    arguments.words(text("{}.weight", name));
  }
  const double spread = arguments.number("spread.weight", arguments.number("leastrequested.weight", 1));
  const double pack = arguments.number("mostrequested.weight", 0);
  std::vector<Scoring> scorings = {{false, spread, {{kCpu, 1}, {kMemory, 1}}}};
  if (pack > 0) scorings.push_back({true, pack, scorings[0].resource_weights});
  return scorings;
}

}  // namespace

Tiers::Tiers(const Config& config) {
  bool starving_is_decided = false;
  for (const std::vector<PluginConfig>& tier : config.tiers) {
    for (const PluginConfig& each : tier) {
      const Plugin plugin = add(each);
      const bool is_listed = std::find(job_order_.begin(), job_order_.end(), plugin) != job_order_.end();
      if (heeds(plugin, Hook::job_order) && !is_listed) job_order_.push_back(plugin);
    }
    // The first tier with an opinion decides, and there gang's "no" beats priority's "yes".
    if (starving_is_decided) continue;
    surplus_starves_ = heeds(Plugin::priority, Hook::job_starving) && !heeds(Plugin::gang, Hook::job_starving);
    starving_is_decided = surplus_starves_ || heeds(Plugin::gang, Hook::job_starving);
  }
  add_actions(config);
}

Plugin Tiers::add(const PluginConfig& config) {
  const PluginEntry& entry = find_plugin(config.name);
  for (const Hook hook : entry.hooks) {
    if (!config.disabled.contains(hook)) hooks_[static_cast<std::size_t>(entry.plugin)] |= bit(hook);
  }
  Arguments arguments(config);
  std::vector<Scoring> scorings;
  if (entry.plugin == Plugin::binpack) scorings = read_binpack(arguments);
  if (entry.plugin == Plugin::spread) scorings = read_spread(arguments);
  if (entry.plugin == Plugin::overcommit) overcommit_factor_ = arguments.number("overcommit-factor", 1.2, 1);
  if (entry.plugin == Plugin::predicates) arguments.ignore_all_that_start("predicate.");
  arguments.refuse_others();
  if (!config.disabled.contains(Hook::node_order)) scorings_.insert(scorings_.end(), scorings.begin(), scorings.end());
  return entry.plugin;
}

void Tiers::add_actions(const Config& config) {
  const bool has_victims =
      std::any_of(hooks_.begin(), hooks_.end(), [](unsigned hooks) { return (hooks & bit(Hook::preemptable)) != 0; });
  for (const Action action : config.actions) {
    const bool evicts = action == Action::preempt
                            ? has_victims
                            : action == Action::reclaim && heeds(Plugin::proportion, Hook::reclaimable);
    if (evicts && !runs(action)) evicting_actions_.push_back(action);
    actions_ |= bit(action);
  }
  preempts_within_jobs_ =
      config.preempt_within_jobs && runs(Action::preempt) && heeds(Plugin::priority, Hook::preemptable);
}

bool Tiers::evicts_by(Action action) const {
  return std::find(evicting_actions_.begin(), evicting_actions_.end(), action) != evicting_actions_.end();
}

Config Config::standard() {
  // Reclaim goes first: a job preempted by its own queue would otherwise reclaim in turn, and two would have stopped.
  return {.actions = {Action::enqueue, Action::allocate, Action::reclaim, Action::preempt, Action::backfill},
          .tiers = {{{"priority"}, {"gang"}, {"conformance"}}, {{"drf"}, {"predicates"}, {"proportion"}, {"binpack"}}}};
}

std::vector<std::string> Config::plugin_names() {
  std::vector<std::string> names;
  for (const PluginEntry& entry : plugin_table()) names.push_back(entry.name);
  return names;
}

void Config::check() const { static_cast<void>(Tiers(*this)); }

}  // namespace fanfold::sched
