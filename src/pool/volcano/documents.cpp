#include "pool/volcano/documents.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/counted.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/suggest.h"
#include "pool/volcano/kinds.h"
#include "pool/volcano/quantity.h"

namespace fanfold::pool::volcano {
namespace {

constexpr std::size_t kMostFileBytes = 64 << 20;
constexpr std::int64_t kMostTasks = 5'000'000;
constexpr std::int64_t kSystemPriority = 2'000'000'000;

const std::vector<std::string> kKinds{"Job", "Queue", "PriorityClass", "Node", "ConfigMap", "List"};

sched::Node read_node(Field& document, std::string name) {
  sched::Node node{.name = std::move(name),
                   .labels = document["metadata"]["labels"].labels(),
                   .schedulable = !document["spec"]["unschedulable"].flag(false)};
  node.labels.emplace("kubernetes.io/hostname", node.name);
  Field& status = document["status"];
  Field& offered = !status["allocatable"] && status["capacity"] ? status["capacity"] : status["allocatable"].required();
  for (Field& resource : offered.entries()) {
    if (resource.key() == "pods") {
      resource.ignore();
    } else if (const std::int64_t amount = resource.quantity(); amount > 0) {
      node.capacity.emplace(resource.key(), amount);
    }
  }
  return node;
}

sched::Queue read_queue(Field& document, std::string name) {
  static const std::vector<std::string> kStates{"Open", "Closed", "Closing", "Unknown"};
  Field& spec = document["spec"];
  sched::Queue queue{.name = std::move(name),
                     .weight = spec["weight"].integer(1, kMostInteger).value_or(1),
                     .capability = spec["capability"].resources(),
                     .guarantee = spec["guarantee"]["resource"].resources(),
                     .reclaimable = spec["reclaimable"].flag(true),
                     .priority = spec["priority"].integer(kLeastInteger, kMostInteger).value_or(0),
                     .open = document["status"]["state"].choice(kStates, "Open") == "Open"};
  for (const Field& guaranteed : spec["guarantee"]["resource"].entries()) {
    const auto most = queue.capability.find(guaranteed.key());
    if (most != queue.capability.end() && guaranteed.quantity() > most->second)
      guaranteed.refuse(text("is more than the capability, {}", format_quantity(most->first, most->second)));
  }
  if (spec["dequeueStrategy"].string("traverse") != "traverse") spec["dequeueStrategy"].ignore();
  return queue;
}

PriorityClass read_priority_class(Field& document, std::string name) {
  static const std::vector<std::string> kPolicies{"PreemptLowerPriority", "Never"};
  document["description"];
  return {.name = std::move(name),
          .value = *document["value"].required().integer(kLeastInteger, kMostInteger),
          .global_default = document["globalDefault"].flag(false),
          .preempts = document["preemptionPolicy"].choice(kPolicies, kPolicies[0]) != "Never"};
}

// `kubectl create` makes a name from `generateName`.
std::string read_name(Field& metadata) {
  if (metadata["name"] || !metadata["generateName"]) {
    if (metadata["name"].required().name().empty()) metadata["name"].refuse("is empty");
    return metadata["name"].name();
  }
  std::string name = metadata["generateName"].name("job");
  if (name.size() > 1 && name.ends_with('-')) name.pop_back();
  return name;
}

class Reader {
 public:
  explicit Reader(Purpose purpose) : purpose_(purpose) {}

  // The items of a NodeList or the like need not give their kind.
  void read(const Value& value, const Origin& origin, std::string_view implied_kind = {}) {
    Field document(&value, origin);
    if (value.kind == Value::Kind::list) {
      for (const Value* item : value.items) read(*item, origin, implied_kind);
    } else if (document) {
      const std::string title = read_mapping(document, implied_kind);
      document.report_ignored(title, read_.ignored);
    }
  }

  Documents finish() {
    add_unless_given(read_.queues, {.name = "default"});
    add_unless_given(read_.priority_classes, {.name = "system-cluster-critical", .value = kSystemPriority});
    add_unless_given(read_.priority_classes, {.name = "system-node-critical", .value = kSystemPriority + 1000});
    std::map<std::string, int> uses;
    for (const Job& job : read_.jobs) ++uses[job.job.name];
    for (Job& job : read_.jobs) {
      if (uses[job.job.name] > 1) job.job.name = text("{}/{}", job.name_space, job.job.name);
    }
    return std::move(read_);
  }

 private:
  template <class Named>
  static void add_unless_given(std::vector<Named>& all, Named built_in) {
    if (std::ranges::find(all, built_in.name, &Named::name) == all.end()) all.push_back(std::move(built_in));
  }

  void claim(const std::string& what, const Field& field) {
    const auto [first, is_new] = places_.emplace(what, field.place());
    if (!is_new) fail<InputError>("{}: a second {}; the first is at {}", field.place(), what, first->second);
  }

  // Returns what to call the document.
  std::string read_mapping(Field& document, std::string_view implied_kind) {
    if (implied_kind == "conf" || (!document["kind"] && (document["actions"] || document["tiers"]))) {
      claim("scheduler conf", document);
      read_.config = read_conf(document);
      return "scheduler conf";
    }
    if (implied_kind.empty()) document["kind"].required();
    std::string kind = document["kind"].string(implied_kind);
    const std::string version = document["apiVersion"].string();
    if (kind.ends_with("List")) {
      document["metadata"];
      for (const Field& item : document["items"].required().items())
        read(item.value(), document.origin(), std::string_view(kind).substr(0, kind.size() - 4));
      return kind;
    }
    if (std::ranges::find(kKinds, kind) == kKinds.end()) {
      // Kubernetes's own Pod and Role are each two slips from a kind that is read here.
      const auto near = kind == "Pod" || kind == "Role" ? std::nullopt : similar_name(kind, kKinds);
      if (near) document["kind"].refuse(text("cannot be `{}`; did you mean `{}`?", kind, *near));
      document.ignore(kind == "PodGroup" || kind == "Pod" ? "write a Volcano Job instead" : "");
      return kind;
    }
    if (kind == "Job" && version.starts_with("batch/"))
      document["apiVersion"].refuse("this is Kubernetes's own Job; Volcano's has `batch.volcano.sh/v1alpha1`");
    const std::string name =
        kind == "ConfigMap" ? document["metadata"]["name"].string() : read_name(document["metadata"]);
    read_named(document, kind, name);
    return name.empty() ? kind : text("{} {}", kind, name);
  }

  void read_named(Field& document, const std::string& kind, const std::string& name) {
    if (kind == "ConfigMap") return read_config_map(document);
    if (kind == "Job") {
      const Job& job = read_.jobs.emplace_back(read_job(document, name, purpose_));
      claim(text("Job `{}{}`", job.name_space == "default" ? "" : job.name_space + '/', name), document);
      tasks_ += std::ssize(job.job.tasks);
      if (tasks_ > kMostTasks) document.refuse(text("takes the jobs past {} in all", counted(kMostTasks, "task")));
      return;
    }
    claim(text("{} `{}`", kind, name), document);
    if (kind == "Node") read_.nodes.push_back(read_node(document, name));
    if (kind == "Queue") read_.queues.push_back(read_queue(document, name));
    if (kind == "PriorityClass" &&
        read_.priority_classes.emplace_back(read_priority_class(document, name)).global_default)
      claim("PriorityClass with `globalDefault`", document["globalDefault"]);
  }

  void read_config_map(Field& document) {
    document["metadata"]["namespace"];
    bool has_conf = false;
    for (Field& entry : document["data"].entries()) {
      // Volcano's own manifests use several such names, as in `volcano-scheduler-ci.conf`.
      const std::string& key = entry.key();
      if (key.find("scheduler") == std::string::npos || !key.ends_with(".conf")) {
        entry.ignore();
        continue;
      }
      has_conf = true;
      const std::string conf = entry.required().string();
      const Origin origin{document.origin().file, &entry.value()};
      parse_yaml(conf, origin, [&](const Value& value) { read(value, origin, "conf"); });
    }
    if (!has_conf) document.ignore("it has no `data.volcano-scheduler.conf`");
  }

  Purpose purpose_;
  Documents read_;
  std::map<std::string, std::string> places_;
  std::int64_t tasks_ = 0;
};

File read_file(const std::string& path) {
  File file{.name = path == "-" ? "<stdin>" : path};
  const Descriptor source(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1 << 16> block{};
  while (source) {
    const ssize_t count = ::read(source.number(), block.data(), block.size());
    if (count == 0) return file;
    if (count < 0 && errno != EINTR) break;
    file.text.append(block.data(), std::max<ssize_t>(count, 0));
    if (file.text.size() > kMostFileBytes) fail<InputError>("`{}` is over {} MiB", file.name, kMostFileBytes >> 20);
  }
  fail<InputError>("cannot read `{}`: {}", file.name, std::generic_category().message(errno));
}

}  // namespace

std::string IgnoredField::message() const {
  return text("{}: {}{} is ignored{}{}", place, document, path.empty() ? "" : text(": `{}`", path),
              help.empty() ? "" : "; ", help);
}

Documents parse_documents(std::span<const File> files, Purpose purpose) {
  Reader reader(purpose);
  for (const File& file : files) {
    const Origin origin{file.name};
    parse_yaml(file.text, origin, [&](const Value& value) { reader.read(value, origin); });
  }
  return reader.finish();
}

Documents read_documents(std::span<const std::string> paths, Purpose purpose) {
  std::vector<File> files;
  for (const std::string& path : paths) files.push_back(read_file(path));
  return parse_documents(files, purpose);
}

}  // namespace fanfold::pool::volcano
