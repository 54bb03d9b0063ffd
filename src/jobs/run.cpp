#include "fanfold/run.h"

#include <chrono>
#include <exception>
#include <random>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "dml/workspace.h"
#include "jobs/common/job_trace.h"
#include "jobs/host/job_host.h"
#include "runtime/executable.h"
#include "runtime/machine.h"

namespace fanfold {
namespace {

using Clock = std::chrono::steady_clock;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

SourceFile script_of(const RunOptions& options) {
  return options.text ? SourceFile{"<script>", *options.text} : dml::read_script(options.file);
}

Context make_context(const RunOptions& options, const Host& host) {
  std::random_device entropy;
  return {.print = options.print ? options.print : [](std::string_view) {},
          .random_seed =
              options.seed ? static_cast<std::uint64_t>(*options.seed) : (std::uint64_t{entropy()} << 32U) | entropy(),
          .overwrite = options.overwrite,
          .host = &host};
}

void run_script(const RunOptions& options) {
  const Clock::time_point began = Clock::now();
  dml::Workspace workspace(dml::Library::of(options.library), options.arguments);
  const runtime::Executable executable(workspace.compile_script(script_of(options)),
                                       {.fuse = options.fuse, .measure = options.statistics.has_value()});
  const Clock::time_point compiled = Clock::now();

  jobs::EvalCache evaluated(workspace, options.fuse);
  const jobs::JobHost host(evaluated, {});
  Context context = make_context(options, host);
  std::exception_ptr failure;
  try {
    runtime::Machine(executable, context).run({});
  } catch (const Error&) {
    failure = std::current_exception();
  }

  if (options.report && options.explain) options.report(executable.explain());
  if (options.report && options.statistics) {
    options.report(text("script compiled in {:.3f} s and ran in {:.3f} s on {}\n{}", seconds(compiled - began),
                        seconds(Clock::now() - compiled), counted(thread_count(), "thread"),
                        executable.statistics(*options.statistics)));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void run(const RunOptions& options) {
  run_with_threads(options.threads, [&] { jobs::run_traced("run", options.trace, [&] { run_script(options); }); });
}

std::vector<std::string> check(const RunOptions& options) {
  dml::Workspace workspace(dml::Library::of(options.library), options.arguments);
  std::vector<std::string> lines;
  for (const auto& [span, message] : workspace.check_script(script_of(options)))
    lines.push_back(text("{}: {}", position_of(span), message));
  return lines;
}

}  // namespace fanfold
