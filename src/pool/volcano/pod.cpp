#include <algorithm>

#include "base/error.h"
#include "pool/volcano/kinds.h"
#include "pool/volcano/quantity.h"

namespace fanfold::pool::volcano {
namespace {

// Linux passes no longer string to a program. Variables that repeat each other would otherwise double without end.
constexpr std::size_t kLongestWord = 128 << 10;
constexpr std::size_t kMostBytesInContainer = 2 << 20;

// Replaces $(NAME) by an earlier variable's value and $$ by $. An unknown name stays as it is.
class Expander {
 public:
  void define(const std::string& name, const std::string& value) { variables_[name] = value; }

  std::string expand(const Field& field) {
    const std::string written = field.string();
    if (written.size() > kLongestWord) field.refuse("is too long to pass to a program");
    std::string word;
    for (std::string_view rest = written; !rest.empty();) {
      const std::size_t close = rest.starts_with("$(") ? rest.find(')') : std::string_view::npos;
      if (close == std::string_view::npos) {
        word += rest[0];
        rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
      } else {
        const auto known = variables_.find(rest.substr(2, close - 2));
        word += known == variables_.end() ? rest.substr(0, close + 1) : known->second;
        rest.remove_prefix(close + 1);
      }
      if (word.size() > kLongestWord || bytes_ + word.size() > kMostBytesInContainer)
        field.refuse("is too long to pass to a program");
    }
    bytes_ += word.size();
    return word;
  }

 private:
  sched::Labels variables_;
  std::size_t bytes_ = 0;
};

void read_process(Field& field, Container& container) {
  Expander expander;
  for (Field& variable : field["env"].items()) {
    std::string name = variable["name"].required().string();
    if (name.empty() || name.find('=') != std::string::npos) variable["name"].refuse("cannot be empty or hold `=`");
    if (variable["valueFrom"]) {
      variable["valueFrom"].ignore(text("`{}` is not set", name));
      continue;
    }
    std::string value = expander.expand(variable["value"]);
    expander.define(name, value);
    std::erase_if(container.environment, [&](const auto& earlier) { return earlier.first == name; });
    container.environment.emplace_back(std::move(name), std::move(value));
  }
  for (Field& word : field["command"].items()) container.command.push_back(expander.expand(word.required()));
  if (container.command.empty()) {
    field["args"].ignore("there is no `command`");
  } else {
    for (Field& word : field["args"].items()) container.command.push_back(expander.expand(word.required()));
  }
  container.working_directory = field["workingDir"].string();
}

// As in Kubernetes, a limit stands in for a request that is not given.
sched::Resources read_request(Field& container) {
  sched::Resources request = container["resources"]["requests"].resources();
  for (Field& limit : container["resources"]["limits"].entries()) {
    const std::int64_t most = limit.quantity();
    const std::int64_t asked = request.emplace(limit.key(), most).first->second;
    if (asked > most) limit.refuse(text("is less than the request, {}", format_quantity(limit.key(), asked)));
    if (asked < most) limit.ignore("only the request counts");
  }
  return request;
}

void add(sched::Resources& total, const sched::Resources& more, const Field& field) {
  for (const auto& [name, amount] : more) {
    if (__builtin_add_overflow(total[name], amount, &total[name])) field.refuse(text("asks for too much `{}`", name));
  }
}

// They run one at a time before the others, except that sidecars stay.
void count_init_containers(Field& containers, sched::Resources& request) {
  sched::Resources sidecars;
  sched::Resources peak;
  for (Field& container : containers.items()) {
    container["name"];
    sched::Resources held = read_request(container);
    if (container["restartPolicy"].string() == "Always") {
      add(sidecars, held, container);
      continue;
    }
    add(held, sidecars, container);
    for (const auto& [name, amount] : held) peak[name] = std::max(peak[name], amount);
  }
  add(request, sidecars, containers);
  for (const auto& [name, amount] : peak) request[name] = std::max(request[name], amount);
}

}  // namespace

bool read_preemptable(Field& metadata, bool otherwise) {
  constexpr std::string_view kKey = "volcano.sh/preemptable";
  return metadata["annotations"][kKey].flag(metadata["labels"][kKey].flag(otherwise));
}

Pod read_pod(Field& pod_template, sched::Role& role, Purpose purpose) {
  Pod pod;
  Field& metadata = pod_template["metadata"];
  Field& spec = pod_template["spec"].required();
  role.preemptable = read_preemptable(metadata, role.preemptable);
  role.node_selector = spec["nodeSelector"].labels();
  pod.grace_seconds = spec["terminationGracePeriodSeconds"].integer(0, kMostInteger);
  pod.priority_class = {spec["priorityClassName"].name(), spec["priorityClassName"].place()};
  if (const auto own = metadata["annotations"]["volcano.sh/task-priority"].integer(kLeastInteger, kMostInteger)) {
    role.priority = *own;
    pod.has_own_priority = true;
  }

  for (Field& field : spec["containers"].required().items()) {
    Container& container = pod.containers.emplace_back();
    container.name = field.required()["name"].string();
    container.place = field.place();
    if (purpose == Purpose::run) read_process(field, container);
    add(role.request, read_request(field), field);
  }
  if (pod.containers.empty()) spec["containers"].refuse("is empty");
  if (purpose == Purpose::simulate) count_init_containers(spec["initContainers"], role.request);
  std::erase_if(role.request, [](const auto& entry) { return entry.second == 0; });
  return pod;
}

}  // namespace fanfold::pool::volcano
