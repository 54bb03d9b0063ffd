#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "base/control_scope.h"
#include "base/parallel.h"
#include "base/printable.h"
#include "fanfold/functions.h"
#include "fanfold/run.h"
#include "jobs/join.h"
#include "python/descriptions.h"
#include "python/gang.h"
#include "python/job_call.h"
#include "python/process.h"

namespace fanfold::python {
namespace {

using namespace nb::literals;

void run_script(RunOptions options, const GangHandle* handle, nb::handle watcher) {
  call_job(watcher,
           [options = std::move(options), gang = handle != nullptr ? handle->gang : nullptr](Host& host) mutable {
             options.gang = gang.get();
             options.control = host.control();
             options.print = [&](std::string_view line) { host.print_output(line); };
             options.report = [](std::string_view lines) {
               print_for_user(printable_lines(lines.substr(0, lines.size() - (lines.ends_with('\n') ? 1 : 0))));
             };
             run(options);
           });
}

// The settings that replace the root's.
struct PollerChanges {
  void apply_to(PollerOptions& pollers) const {
    pollers = {policy.value_or(pollers.policy),  initial.value_or(pollers.initial), least.value_or(pollers.least),
               most.value_or(pollers.most),      target.value_or(pollers.target),   cooldown.value_or(pollers.cooldown),
               dry_run.value_or(pollers.dry_run)};
  }

  std::optional<PollerOptions::Policy> policy;
  std::optional<int> initial;
  std::optional<int> least;
  std::optional<int> most;
  std::optional<double> target;
  std::optional<double> cooldown;
  std::optional<bool> dry_run;
};

void join(const std::string& job_file, double wait, int threads, const TraceOptions& trace,
          const PollerChanges& changes, bool needs_folder, nb::handle watcher) {
  call_job(watcher, [=](Host& host) {
    FolderVisit visit;
    const auto enter_folder = [&](const std::string& folder) {
      const std::error_code error = visit.enter(folder);
      return needs_folder ? error : std::error_code();
    };
    run_under(host.control(), [&] {
      jobs::join({.job_file = job_file,
                  .threads = threads,
                  .trace = trace,
                  .wait = wait,
                  .change_pollers = [&](PollerOptions& pollers) { changes.apply_to(pollers); },
                  .enter_folder = enter_folder});
    });
  });
}

void bind_run(nb::module_& module) {
  using Text = const std::string&;
  nb::class_<RunOptions>(module, "RunOptions")
      .def(nb::init<>())
      .def("add_argument", [](RunOptions& options, Text name, Text value) { options.arguments[name] = value; })
      .def_rw("file", &RunOptions::file)
      .def_rw("text", &RunOptions::text)
      .def_rw("library", &RunOptions::library)
      .def_rw("threads", &RunOptions::threads)
      .def_rw("memory", &RunOptions::memory)
      .def_rw("seed", &RunOptions::seed)
      .def_rw("fuse", &RunOptions::fuse)
      .def_rw("overwrite", &RunOptions::overwrite)
      .def_rw("explain", &RunOptions::explain)
      .def_rw("statistics", &RunOptions::statistics)
      .def_rw("trace", &RunOptions::trace)
      .def_rw("ranks", &RunOptions::ranks)
      .def_rw("runners", &RunOptions::runners)
      .def_rw("resume", &RunOptions::resume);
  module.def("run", run_script, "options"_a, "gang"_a.none(), "watcher"_a);
  module.def("check", [](const RunOptions& options) {
    return call_job(nb::none(), [options](Host& /*host*/) {
      std::vector<std::string> lines;
      run_with_threads(1, [&] { lines = check(options); });  // for its stack
      return lines;
    });
  });
}

void bind_join(nb::module_& module) {
  nb::class_<PollerChanges>(module, "PollerChanges")
      .def(nb::init<>())
      .def("apply_to", &PollerChanges::apply_to)
      .def_rw("policy", &PollerChanges::policy)
      .def_rw("initial", &PollerChanges::initial)
      .def_rw("least", &PollerChanges::least)
      .def_rw("most", &PollerChanges::most)
      .def_rw("target", &PollerChanges::target)
      .def_rw("cooldown", &PollerChanges::cooldown)
      .def_rw("dry_run", &PollerChanges::dry_run);
  module.def("join", join, "job_file"_a, "wait"_a, "threads"_a, "trace"_a, "pollers"_a, "needs_folder"_a, "watcher"_a);
}

}  // namespace

void bind_scripts(nb::module_& module) {
  bind_run(module);
  bind_join(module);
  module.def("library_function", [](const std::string& name) { return row_of(library_function(name)); });
  module.def("library_functions", [] { return rows_of(library_functions()); });
}

}  // namespace fanfold::python
