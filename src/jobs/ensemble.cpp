#include <chrono>
#include <filesystem>
#include <optional>

#include "base/atomic_file.h"
#include "base/control_scope.h"
#include "base/counted.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/printable.h"
#include "base/restart.h"
#include "base/room.h"
#include "base/script_error.h"
#include "fanfold/ensemble_job.h"
#include "fanfold/gang.h"
#include "fanfold/trace.h"
#include "jobs/common/elastic.h"
#include "jobs/common/reporter.h"
#include "jobs/ensemble/checkpointer.h"
#include "jobs/ensemble/observations.h"
#include "jobs/ensemble/report.h"
#include "jobs/ensemble/script_model.h"
#include "jobs/ensemble/script_runner.h"
#include "jobs/ensemble/sources.h"
#include "table/write/receiver.h"

namespace fanfold {
namespace {

using Clock = std::chrono::steady_clock;

const trace::Name kEnsemble("ensemble");
const trace::Name kCycle("cycle");
const trace::Name kResample("resample");

void add_time(double& seconds, FunctionRef<void()> work) {
  const Clock::time_point began = Clock::now();
  work();
  seconds += std::chrono::duration<double>(Clock::now() - began).count();
}

void check_options(const EnsembleOptions& options) {
  if (options.members < 1 || options.members > EnsembleOptions::kMostMembers) {
    fail<InputError>("--members takes a number from 1 to {}, not {}", with_separators(EnsembleOptions::kMostMembers),
                     options.members);
  }
  if (options.batch < 0) fail<InputError>("--batch takes a number of members, not {}", options.batch);
  if (options.ranks < 1 || options.ranks > EnsembleOptions::kMostRanks)
    fail<InputError>("--ranks takes a number from 1 to {}, not {}", EnsembleOptions::kMostRanks, options.ranks);
  tasks::check_options(options.runners);
  if (options.observations.empty() && !options.observed) fail<InputError>("--observations must name a table");
  if (!options.observations.empty() && options.observed)
    fail<InputError>("the observations are either a file or a table, but not both");
  if (options.receiver.take)
    table::refuse_file_options(options.output, options.format, options.compression, options.spreadsheet_safe);
  if (const std::string& job_file = options.runners.job_file;
      !job_file.empty() && !options.output.empty() && lies_within(job_file, options.output))
    fail<InputError>("--job-file `{}` is where the output goes; name another file", job_file);
  if (!options.external) {
    if (options.model.empty() && options.source.empty())
      fail<InputError>("no model: give MODEL.dml, or --external for a program of your own");
    if (!options.output.empty() && options.source.empty() && lies_within(options.model, options.output))
      fail<InputError>("the output `{}` would replace the model; write it elsewhere", options.output);
    return;
  }
  if (!options.model.empty() || !options.source.empty() || !options.arguments.empty() || !options.library.empty())
    fail<InputError>("with --external the model is your own program, so leave out MODEL, --arg and --library");
  if (options.runners.job_file.empty()) fail<InputError>("--external needs --job-file, through which runners join");
  if ((options.gang != nullptr ? options.gang->ranks() : options.ranks) > 1)
    fail<InputError>("with --external this process is only the root, so start it once and leave out --ranks");
}

// Checks the model too, and adds what the results depend on to `facts`.
jobs::EnsembleBrief brief_of(const EnsembleOptions& options, JobFacts& facts) {
  jobs::EnsembleBrief brief{.seed = options.seed,
                            .cache_bytes = options.memory / options.ranks,
                            .asks_peers = options.asks_peers,
                            .syncs = options.sync,
                            .is_external = options.external};
  if (options.external) return brief;
  brief.model = {options.source.empty() ? dml::read_script(options.model) : SourceFile{"<source>", options.source},
                 options.arguments, dml::Library::of(options.library).trees()};
  const jobs::ScriptModel model(brief.model);
  brief.working_folder = std::filesystem::current_path();
  brief.scripts_digest = table::digest_of(model.facts());
  facts.insert(facts.end(), model.facts().begin(), model.facts().end());
  return brief;
}

JobFacts facts_of(const EnsembleOptions& options, const jobs::Observations& observations) {
  const std::span<const double> cells = observations.cells;
  return {{"--external", options.external ? "on" : "off"},
          {"--members", std::to_string(options.members)},
          {"--seed", std::to_string(options.seed)},
          {"--batch", options.batch == 0 ? "" : std::to_string(options.batch)},
          {"the number of cycles", std::to_string(observations.cycles())},
          {"the table of observations",
           "\n" + std::string(reinterpret_cast<const char*>(cells.data()), cells.size_bytes())}};
}

// The root's part. What it holds outlives the runners, who use its folder and its screen.
class Root {
 public:
  explicit Root(const EnsembleOptions& options) : options_(options), reporter_(options.quiet) {}

  // The steps that find mistakes come before those that take time.
  void run(jobs::ElasticRoot& root) {
    const trace::Scope whole(kEnsemble);
    require_size(static_cast<double>(options_.members) * (sizeof(double) + sizeof(std::int32_t)),
                 [&] { return text("a weight and a parent for each of {}", counted(options_.members, "member")); });
    const auto observations = jobs::Observations::read(options_, reporter_.warn());
    JobFacts facts = facts_of(options_, observations);
    jobs::EnsembleBrief brief = brief_of(options_, facts);
    report_ = {.members = options_.members, .cycles = observations.cycles()};

    const bool to_stream = options_.output.empty() || options_.output == "-" || is_device(options_.output);
    std::optional<table::Destination> destination;
    if (!options_.receiver.take) {
      destination.emplace(table::DestinationOptions{options_.output, options_.format, options_.compression,
                                                    options_.overwrite, options_.resume && !to_stream,
                                                    /*partitioned=*/false, options_.spreadsheet_safe});
    }
    const std::optional<std::string> finished = destination ? destination->begin(facts) : std::nullopt;
    open_folder(to_stream, root.may_have_others(), facts);
    if (finished) {
      jobs::read_stamp(*finished, report_);
    } else {
      std::optional<jobs::FilterState> kept = folder_ ? folder_->begin(options_.resume) : std::nullopt;
      if (folder_) std::tie(brief.state_folder, brief.run) = std::pair(folder_->states(), folder_->run());
      root.start_runners(brief.bytes());
      jobs::Estimates estimates;
      add_time(report_.seconds, [&] { estimates = filter(root.transport(), observations, std::move(kept)); });
      jobs::publish_estimates(estimates, destination, options_.receiver, reporter_.warn(), report_);
    }
    if (folder_) folder_->discard();
    report_.warnings = reporter_.warnings();
  }

  [[nodiscard]] Progress& screen() { return reporter_.progress(); }
  [[nodiscard]] const EnsembleReport& report() const { return report_; }
  [[nodiscard]] std::string resume_hint() const { return folder_ ? folder_->resume_hint() : ""; }

 private:
  static bool is_device(const std::string& path) {
    std::error_code ignored;
    return !path.ends_with('/') && !std::filesystem::is_directory(path, ignored) && AtomicFile::names_stream(path);
  }

  void open_folder(bool to_stream, bool may_have_others, const JobFacts& facts) {
    using jobs::StateFolder;
    if (!options_.state_dir.empty() || !to_stream) {
      const std::string path = options_.state_dir.empty() ? StateFolder::beside(options_.output) : options_.state_dir;
      if (!to_stream && lies_within(path, options_.output))
        fail<InputError>("--state-dir `{}` is within the output; name another folder", path);
      folder_.emplace(path, options_.sync ? StateFolder::Outlives::power_cut : StateFolder::Outlives::kill, facts);
    } else if (options_.resume) {
      fail<InputError>("--resume needs -o with a file, or --state-dir");
    } else if (const std::string path = lasting_name(text("-{:016x}.states", table::digest_of(facts))); !path.empty()) {
      folder_.emplace(path, StateFolder::Outlives::kill, facts);
    } else if (may_have_others) {
      folder_.emplace(StateFolder::temporary(), StateFolder::Outlives::nothing, facts);
    }
  }

  jobs::FilterState first_state(tasks::Server& server) const {
    const jobs::StateShape shape = jobs::ask_for_shape(server);
    return {shape, options_.batch == 0 ? jobs::Batching::of(options_.members, shape)
                                       : jobs::Batching{options_.members, std::min(options_.batch, options_.members)}};
  }

  jobs::Estimates filter(net::Transport& transport, const jobs::Observations& observations,
                         std::optional<jobs::FilterState> kept) {
    const auto no_runner = [&](const std::string& note) {
      const std::string warning =
          options_.external ? text("tasks are waiting for your model's program to join `{}`", options_.runners.job_file)
                            : note;
      // The report would come too late for this one.
      if (options_.control.print && !options_.quiet) return screen().print_line("note: " + printable(warning));
      reporter_.warn()(warning);
    };
    tasks::Server server(transport, options_.runners, {.note = no_runner});
    jobs::FilterState state = kept ? std::move(*kept) : first_state(server);
    jobs::CycleSource source(state.batching, state.shape, observations.cycles());
    std::optional<jobs::Checkpointer> checkpointer;
    if (folder_) checkpointer.emplace(*folder_, state);
    report_.cycles_kept = state.estimates.cycles();
    report_.state_values = state.shape.values();
    report_.batch = state.batching.size;

    screen().begin("filter", observations.cycles() - report_.cycles_kept);
    for (std::int64_t cycle = report_.cycles_kept + 1; cycle <= observations.cycles(); ++cycle) {
      const trace::Scope whole(kCycle, cycle);
      source.begin(cycle, observations.of_cycle(cycle), state.ancestors);
      server.serve(source);
      if (checkpointer) add_time(report_.checkpoint_seconds, [&] { checkpointer->wait(); });
      add_time(report_.resampling_seconds, [&] { weigh_and_resample(source.weights(), cycle, state); });
      // No state is kept of the last cycle, since the output is its checkpoint.
      if (checkpointer && cycle < observations.cycles()) checkpointer->start();
      screen().advance(1);
    }
    screen().end();
    source.add_counts_to(report_);
    return std::move(state.estimates);
  }

  void weigh_and_resample(std::span<const jobs::BatchWeights> batches, std::int64_t cycle,
                          jobs::FilterState& state) const {
    const trace::Scope resampling(kResample, cycle);
    const jobs::CycleWeights weights(batches, cycle);
    weights.add_row_to(state.estimates);
    weights.resample(RandomStream(jobs::seed_of_turn(options_.seed, cycle, 0), 0).uniform(), state.ancestors);
  }

  const EnsembleOptions& options_;
  jobs::Reporter reporter_;
  std::optional<jobs::StateFolder> folder_;
  EnsembleReport report_;
};

EnsembleReport run_filter(const EnsembleOptions& options) {
  Root root(options);
  try {
    jobs::run_elastic(
        {"ensemble", options.gang, options.ranks, options.threads, options.trace}, options.runners,
        [&](jobs::ElasticRoot& elastic) { root.run(elastic); },
        [&](const jobs::RunnerPlace& place, std::string_view brief) {
          jobs::run_script_members(place, brief, root.screen());
        });
  } catch (const JobError& error) {
    if (root.resume_hint().empty()) throw;
    const std::string whole = text("{}\n  {}", error.what(), root.resume_hint());
    if (const auto* located = dynamic_cast<const Located*>(&error)) throw ScriptFailure(whole, located->summary());
    if (dynamic_cast<const Cancelled*>(&error) != nullptr) throw Cancelled(whole);
    throw JobError(whole);
  }
  return root.report();
}

}  // namespace

EnsembleReport ensemble(EnsembleOptions options) {
  check_options(options);
  options.runners.root_works = options.runners.root_works && !options.external;
  EnsembleReport report;
  run_under(options.control, [&] { report = run_filter(options); });
  return report;
}

}  // namespace fanfold
