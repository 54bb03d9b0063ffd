#include "fanfold/run.h"

#include <chrono>
#include <exception>
#include <optional>
#include <random>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "dml/workspace.h"
#include "jobs/common/kernel_statistics.h"
#include "jobs/common/ranks.h"
#include "jobs/host/job_host.h"
#include "jobs/host/rank_statistics.h"
#include "net/wire.h"
#include "runtime/executable.h"
#include "runtime/machine.h"
#include "runtime/script_ranks.h"

namespace fanfold {
namespace {

using Clock = std::chrono::steady_clock;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

SourceFile script_of(const RunOptions& options) {
  return options.text ? SourceFile{"<script>", *options.text} : dml::read_script(options.file);
}

// The least of all ranks', so that they refuse to gather the same things.
std::size_t memory_of_a_rank(const RunOptions& options, const jobs::JobRank& rank) {
  std::size_t least =
      options.memory > 0 ? options.memory / rank.ranks_in_process : default_memory_limit() / rank.ranks_on_host;
  const std::vector<net::Buffer> all = rank.all.all_gather(net::WireWriter().put(least).bytes());
  for (net::Rank from = 0; from < rank.all.ranks(); ++from)
    least = std::min(least, net::WireReader(net::view_of(all[from]), from).get<std::size_t>());
  return least;
}

std::uint64_t seed_of(const RunOptions& options, split::Ranks* ranks) {
  if (options.seed) return static_cast<std::uint64_t>(*options.seed);
  std::random_device entropy;
  const std::uint64_t own = (std::uint64_t{entropy()} << 32U) | entropy();
  return ranks != nullptr ? static_cast<std::uint64_t>(ranks->all_gather(static_cast<Index>(own)).front()) : own;
}

void run_script(const RunOptions& options, const jobs::JobRank& rank) {
  const Clock::time_point began = Clock::now();
  dml::Workspace workspace(dml::Library::of(options.library), options.arguments);
  const runtime::Executable executable(workspace.compile_script(script_of(options)),
                                       {.fuse = options.fuse, .measure = options.statistics.has_value()});
  const Clock::time_point compiled = Clock::now();

  std::optional<runtime::ScriptRanks> several;
  if (rank.all.ranks() > 1) several.emplace(rank.all, memory_of_a_rank(options, rank));
  split::Ranks* const ranks = several ? &*several : nullptr;
  const runtime::Limits limits{.cancelled = several ? &rank.failed : nullptr};
  jobs::EvalCache evaluated(workspace, options.fuse);
  const jobs::JobHost host(evaluated, limits);
  Context context{.print = options.print && rank.is_root() ? options.print : [](std::string_view) {},
                  .random_seed = seed_of(options, ranks),
                  .overwrite = options.overwrite,
                  .host = &host,
                  .ranks = ranks};
  std::exception_ptr failure;
  std::string of_ranks;
  try {
    runtime::Machine(executable, context, limits).run({});
    if (ranks != nullptr && options.statistics) {
      of_ranks = jobs::kernels_of_job(rank);
      of_ranks += jobs::rank_statistics(*ranks);
    }
  } catch (const Error&) {
    failure = std::current_exception();
  }

  const bool reports = options.report && rank.is_root();
  if (reports && options.explain) options.report(executable.explain());
  if (reports && options.statistics) {
    options.report(text("script compiled in {:.3f} s and ran in {:.3f} s on {}{}\n{}{}", seconds(compiled - began),
                        seconds(Clock::now() - compiled), counted(thread_count(), "thread"),
                        several ? text(" of each of {} ranks", rank.all.ranks()) : "",
                        executable.statistics(*options.statistics), of_ranks));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void run(const RunOptions& options) {
  if (options.ranks < 1 || options.ranks > RunOptions::kMostRanks)
    fail<InputError>("--ranks must be from 1 to {}, not {}", RunOptions::kMostRanks, options.ranks);
  least_split_cells();  // refuses a bad setting, on any number of ranks
  jobs::run_on_ranks({"run", options.gang, options.ranks, options.threads, options.trace},
                     [&](const jobs::JobRank& rank) { run_script(options, rank); });
}

std::vector<std::string> check(const RunOptions& options) {
  dml::Workspace workspace(dml::Library::of(options.library), options.arguments);
  std::vector<std::string> lines;
  for (const auto& [span, message] : workspace.check_script(script_of(options)))
    lines.push_back(text("{}: {}", position_of(span), message));
  return lines;
}

}  // namespace fanfold
