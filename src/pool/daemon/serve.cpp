#include "pool/daemon/serve.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/atomic_file.h"
#include "base/counted.h"
#include "base/printable.h"
#include "pool/daemon/premises.h"
#include "pool/daemon/server.h"
#include "pool/nodes/system.h"
#include "trace/record/recording.h"

namespace fanfold::pool {
namespace {

void say(const ServeOptions& options, const std::string& message) {
  if (!options.quiet) std::fprintf(stderr, "fanfold: %s\n", printable(message).c_str());
}

Policy read_policy(const ServeOptions& options) {
  volcano::Documents documents = volcano::read_documents(options.config_files, volcano::Purpose::run);
  for (const volcano::IgnoredField& field : documents.ignored) say(options, "warning: " + field.message());
  if (!documents.jobs.empty()) say(options, "warning: the Jobs in --config are ignored; give them to `submit`");
  if (!documents.nodes.empty()) say(options, "warning: the Nodes in --config are ignored; only `simulate` reads them");
  return {documents.config.value_or(sched::Config::standard()), std::move(documents.queues),
          std::move(documents.priority_classes), options.grace};
}

void start_trace(const ServeOptions& options) {
  trace::Settings settings = trace::Settings::from_environment();
  if (!options.trace_folder.empty()) settings.folder = options.trace_folder;
  settings.role = "pool";
  try {
    trace::start(settings);
  } catch (const std::exception& error) {
    throw InputError(error.what());
  }
}

// Tasks that run on the other kind of node would seem lost, and start a second time.
void claim_kind_of_nodes(const std::string& state, Store& store, bool is_local) {
  const std::string path = state + "/nodes";
  const std::string kind = is_local ? "local\n" : "ray\n";
  const std::string earlier = content_of(path);
  if (earlier == kind) return;
  const auto is_live = [](const Job& job) { return std::ranges::any_of(job.tasks, &Task::is_live); };
  if (!earlier.empty() && std::ranges::any_of(store.unfinished(), is_live)) {
    fail<InputError>("the pool has tasks on {}; serve {} --ray until they have ended, or delete `{}` if they are gone",
                     is_local ? "Ray" : "this machine", is_local ? "with" : "without", path);
  }
  AtomicFile file(path);
  file.write(kind);
  file.publish(AtomicFile::Existing::replace);
}

}  // namespace

void serve(const ServeOptions& options) {
  Policy policy = read_policy(options);
  const std::string& state = options.place.state;
  umask(077);
  const int stop_signal = catch_stop_signals();
  const Descriptor lock = claim_state(state);
  Store store(state + "/pool.db");
  const bool is_local = options.ray_address.empty();
  claim_kind_of_nodes(state, store, is_local);
  const bool serves_others = is_local && geteuid() == 0;
  const Listener listener(options.place.socket, serves_others);
  start_trace(options);

  const std::unique_ptr<Nodes> nodes =
      is_local ? local_nodes(state, options.offered, options.labels) : ray_nodes(state, options.ray_address);
  JobLogs logs(state + "/logs");
  Pool pool(store, *nodes, logs, std::move(policy));
  Server server({pool, store, logs, nodes->descriptor(), listener.descriptor(), stop_signal, serves_others});
  for (bool has_greeted = false; server.turn();) {
    if (!pool.knows_hosts() || std::exchange(has_greeted, true)) continue;
    say(options, text("the pool serves {} at {}", counted(std::ssize(pool.hosts()), "node"), options.place.socket));
  }
  if (!pool.jobs().empty()) {
    say(options, text("stopped, leaving {} for the next daemon", counted(std::ssize(pool.jobs()), "unfinished job")));
  }
  trace::stop();
}

}  // namespace fanfold::pool
