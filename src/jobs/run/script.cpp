#include "jobs/run/script.h"

#include <exception>
#include <random>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"

namespace fanfold::jobs {

SourceFile script_of(const RunOptions& options) {
  return options.text ? SourceFile{"<script>", *options.text} : dml::read_script(options.file);
}

std::uint64_t any_seed(const RunOptions& options) {
  if (options.seed) return static_cast<std::uint64_t>(*options.seed);
  std::random_device entropy;
  return (std::uint64_t{entropy()} << 32U) | entropy();
}

Script::Script(const RunOptions& options, dml::Library library, SourceFile source)
    : workspace_(std::move(library), options.arguments),
      executable_(workspace_.compile_script(std::move(source)),
                  {.fuse = options.fuse, .measure = options.statistics.has_value()}),
      evaluated_(workspace_, options.fuse) {}

void Script::run_and_report(const RunOptions& options, std::string_view where, FunctionRef<std::string()> run) const {
  std::exception_ptr failure;
  std::string more;
  try {
    more = run();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const auto seconds = [](Clock::duration duration) { return std::chrono::duration<double>(duration).count(); };
  if (options.report && options.explain) options.report(executable_.explain());
  if (options.report && options.statistics) {
    options.report(text("script compiled in {:.3f} s and ran in {:.3f} s on {}{}\n{}{}", seconds(compiled_ - began_),
                        seconds(Clock::now() - compiled_), counted(thread_count(), "thread"), where,
                        executable_.statistics(*options.statistics), more));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fanfold::jobs
