#include "fanfold/run.h"

#include <chrono>
#include <exception>
#include <random>

#include "base/counted.h"
#include "base/error.h"
#include "base/parallel.h"
#include "dml/compile.h"
#include "runtime/executable.h"
#include "runtime/machine.h"

namespace fanfold {
namespace {

using Clock = std::chrono::steady_clock;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

Context make_context(const RunOptions& options) {
  std::random_device entropy;
  return {.print = options.print ? options.print : [](std::string_view) {},
          .random_seed =
              options.seed ? static_cast<std::uint64_t>(*options.seed) : (std::uint64_t{entropy()} << 32U) | entropy(),
          .overwrite = options.overwrite};
}

}  // namespace

void run(const RunOptions& options) {
  run_with_threads(options.threads, [&] {
    const Clock::time_point began = Clock::now();
    SourceFile script = options.text ? SourceFile{"<script>", *options.text} : dml::read_script(options.file);
    const runtime::Executable executable(dml::compile_script(std::move(script), options.arguments),
                                         {.fuse = options.fuse, .measure = options.statistics.has_value()});
    const Clock::time_point compiled = Clock::now();

    Context context = make_context(options);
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
  });
}

}  // namespace fanfold
