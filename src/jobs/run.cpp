#include "fanfold/run.h"

#include <optional>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/room.h"
#include "dml/workspace.h"
#include "jobs/common/kernel_statistics.h"
#include "jobs/common/ranks.h"
#include "jobs/host/job_host.h"
#include "jobs/host/rank_statistics.h"
#include "jobs/run/script.h"
#include "jobs/run/with_runners.h"
#include "net/wire.h"
#include "runtime/machine.h"
#include "runtime/script_ranks.h"

namespace fanfold {
namespace {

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
  const std::uint64_t own = jobs::any_seed(options);
  if (options.seed || ranks == nullptr) return own;
  return static_cast<std::uint64_t>(ranks->all_gather(static_cast<Index>(own)).front());
}

void run_script(RunOptions options, const jobs::JobRank& rank) {
  jobs::Script script(options, dml::Library::of(options.library), jobs::script_of(options));
  std::optional<runtime::ScriptRanks> several;
  if (rank.all.ranks() > 1) several.emplace(rank.all, memory_of_a_rank(options, rank));
  const ValueLimit largest(several ? 0 : options.memory);
  split::Ranks* const ranks = several ? &*several : nullptr;
  const runtime::Limits limits{.cancelled = several ? &rank.failed : nullptr};
  const jobs::JobHost host(script.evaluated(), limits);
  Context context{.print = options.print && rank.is_root() ? options.print : [](std::string_view) {},
                  .random_seed = seed_of(options, ranks),
                  .overwrite = options.overwrite,
                  .host = &host,
                  .ranks = ranks};
  if (!rank.is_root()) options.report = nullptr;
  script.run_and_report(options, several ? text(" of each of {} ranks", rank.all.ranks()) : "", [&] {
    runtime::Machine(script.executable(), context, limits).run({});
    if (ranks == nullptr || !options.statistics) return std::string();
    const std::string kernels = jobs::kernels_of_job(rank);
    return kernels + jobs::rank_statistics(*ranks);
  });
}

}  // namespace

void run(const RunOptions& options) {
  if (options.ranks < 1 || options.ranks > RunOptions::kMostRanks)
    fail<InputError>("--ranks must be from 1 to {}, not {}", RunOptions::kMostRanks, options.ranks);
  least_split_cells();  // refuses a bad setting, on any number of ranks
  if (!options.runners.job_file.empty()) return run_under(options.control, [&] { jobs::run_with_runners(options); });
  if (options.resume) fail<InputError>("--resume needs --job-file, beside which it keeps its record");
  if (!options.runners.root_works) fail<InputError>("--root-works off needs --job-file");
  run_under(options.control, [&] {
    jobs::run_on_ranks({"run", options.gang, options.ranks, options.threads, options.trace},
                       [&](const jobs::JobRank& rank) { run_script(options, rank); });
  });
}

std::vector<std::string> check(const RunOptions& options) {
  dml::Workspace workspace(dml::Library::of(options.library), options.arguments);
  std::vector<std::string> lines;
  for (const auto& [span, message] : workspace.check_script(jobs::script_of(options)))
    lines.push_back(text("{}: {}", position_of(span), message));
  return lines;
}

}  // namespace fanfold
