#include "fanfold/apply.h"

#include <cmath>

#include "base/error.h"
#include "base/parallel.h"
#include "base/spill_file.h"
#include "jobs/apply/call.h"
#include "jobs/apply/fold.h"
#include "jobs/apply/input.h"
#include "jobs/apply/output.h"
#include "jobs/apply/reporter.h"
#include "runtime/executable.h"
#include "table/scan/dataset.h"
#include "table/write/destination.h"

namespace fanfold {
namespace {

void check_options(const ApplyOptions& options) {
  if (options.by.empty()) fail<InputError>("--by must name at least one column");
  if (options.wide && !options.per_row.empty()) fail<InputError>("--wide and --per-row cannot be used together");
  if (!std::isfinite(options.group_timeout) || options.group_timeout < 0) {
    fail<InputError>("--group-timeout takes a number of seconds, not {}", options.group_timeout);
  }
}

// The steps that find mistakes come before those that take time.
ApplyReport run_job(const ApplyOptions& options) {
  jobs::Reporter reporter(options);
  const jobs::Call call(options);
  table::Destination destination({.path = options.output, .format = options.format, .overwrite = options.overwrite});
  const runtime::Executable executable(call.compile(), {.fuse = options.fuse, .measure = options.stats});
  reporter.end_phase("compile");

  table::Dataset dataset(options.inputs, {options.csv, spill_folder(""), std::size_t{1} << 30}, reporter.warn());
  dataset.require_apart_from(options.output);
  jobs::PartitionedInput input(dataset, call, options, reporter.warn());
  const jobs::Output output(destination, dataset, input.key_codec(), call, options, reporter.warn());
  std::ignore = destination.begin({});
  reporter.end_phase("open");

  input.read(reporter.progress());
  reporter.end_phase("read and partition");

  const jobs::Results results = jobs::fold_groups(executable, call, input, options, reporter.progress());
  reporter.end_phase("group and run");

  output.write(results, input.rows(), reporter.progress());
  reporter.end_phase("write");
  return reporter.finish(input, results.store, executable);
}

}  // namespace

ApplyReport apply(const ApplyOptions& options) {
  check_options(options);
  ApplyReport report;
  run_with_threads(options.threads, [&] { report = run_job(options); });
  return report;
}

}  // namespace fanfold
