#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <limits>
#include <map>
#include <memory>

#include "base/printable.h"
#include "cli/pool_flags.h"
#include "pool/client/logs.h"
#include "pool/client/reports.h"

namespace fanfold::cli {
namespace {

using pool::Client;
using pool::JobId;
using pool::JobView;

struct JobFlags {
  PlaceFlags place;
  std::vector<std::string> jobs;
  bool json = false;
  bool all = false;
  bool follow = false;
  std::optional<int> rank;
  std::optional<double> timeout;

  [[nodiscard]] Client client(Client::Patience patience = Client::Patience::brief) const {
    return Client(place.place().socket, patience);
  }

  [[nodiscard]] std::vector<JobId> ids() const {
    std::vector<JobId> ids;
    for (const std::string_view word : jobs) {
      const auto [end, error] = std::from_chars(word.begin(), word.end(), ids.emplace_back());
      if (error == std::errc() && end == word.end()) continue;
      fail<InputError>("`{}` is not a job's id, which is the number that `submit` printed", printable(word));
    }
    return ids;
  }
};

void tell(const JobView& job, const char* verb) {
  const std::string reason = job.reason.empty() ? "" : ": " + printable(job.reason);
  std::fputs(text("fanfold: job {} {}{}{}\n", job.id, verb, job.state, reason).c_str(), stderr);
}

ExitStatus show_status(const JobFlags& flags) {
  constexpr std::int64_t kUsualFinished = 20;
  Client client = flags.client();
  const pool::Overview overview =
      pool::fetch_overview(client, flags.ids(), flags.all ? std::numeric_limits<std::int64_t>::max() : kUsualFinished);
  if (flags.json) {
    pool::print(pool::status_json(overview));
  } else {
    pool::print(flags.jobs.empty() ? pool::status_tables(overview) : pool::job_details(overview));
  }
  return ExitStatus::done;
}

ExitStatus show_logs(const JobFlags& flags) {
  Client client = flags.client(flags.follow ? Client::Patience::endless : Client::Patience::brief);
  pool::print_logs(client, flags.ids()[0], flags.rank, flags.follow);
  return ExitStatus::done;
}

ExitStatus cancel(const JobFlags& flags) {
  Client client = flags.client();
  ExitStatus status = ExitStatus::done;
  for (const JobId id : flags.ids()) {
    try {
      const auto job = client.ask<JobView>(pool::Cancel{id});
      if (!job.state.starts_with("cancel")) tell(job, "has already ");
    } catch (const InputError&) {
      status = report(std::current_exception());
    }
  }
  return status;
}

ExitStatus wait_for(const JobFlags& flags) {
  constexpr int kTimedOut = 124;  // as timeout(1) has it
  constexpr double kMostSeconds = 1e9;
  using Seconds = std::chrono::duration<double>;
  const auto after = [](double seconds) {
    return Client::Clock::now() + std::chrono::duration_cast<Client::Clock::duration>(Seconds(seconds));
  };
  const double seconds = checked_seconds(flags.timeout.value_or(kMostSeconds), "--timeout", kMostSeconds);
  const auto deadline = after(seconds);
  Client client = flags.client(Client::Patience::endless);
  int status = 0;
  try {
    // A wrong id is told at once, and even the shortest time-out sees the jobs that have already ended.
    client.give_up_at(std::max(deadline, after(5)));
    std::map<JobId, JobView> jobs;
    for (const JobId id : flags.ids()) jobs[id] = client.ask<pool::Overview>(pool::Status{.jobs = {id}}).jobs.at(0);
    client.give_up_at(deadline);
    for (const JobId id : flags.ids()) {
      const JobView job = jobs[id].finished ? jobs[id] : client.ask<JobView>(pool::Wait{id});
      if (job.exit_status != 0) tell(job, job.state == "cancelled" ? "was " : "");
      if (status == 0) status = job.exit_status.value_or(1);
    }
  } catch (const Client::TimedOut&) {
    std::fputs(text("fanfold: gave up waiting after {} s\n", seconds).c_str(), stderr);
    status = kTimedOut;
  }
  return static_cast<ExitStatus>(status);
}

ExitStatus show_metrics(const JobFlags& flags) {
  pool::print(pool::metrics_text(flags.client().ask<pool::Overview>(pool::Status{.lists_unfinished = false})));
  return ExitStatus::done;
}

}  // namespace

std::vector<Command> add_pool_job_commands(CLI::App& pool) {
  const auto flags = std::make_shared<JobFlags>();
  std::vector<Command> commands;
  const auto add = [&](const char* name, const char* meaning, ExitStatus (*execute)(const JobFlags&)) {
    commands.push_back({pool.add_subcommand(name, meaning), [flags, execute] { return execute(*flags); }});
    return commands.back().flags;
  };

  CLI::App* command = add("status", "Show jobs and why they wait, preemptions, nodes and queues", show_status);
  command->add_option("job", flags->jobs, "Show only these, with their ranks")->type_name("ID");
  command->add_flag("--json", flags->json, "Print everything as JSON");
  command->add_flag("-a,--all", flags->all, "Show all finished jobs, not only the latest 20");
  command->footer("Examples:\n  fanfold pool status\n  fanfold pool status 1 --json");

  command = add("logs", "Print what a job's ranks have written", show_logs);
  command->add_option("job", flags->jobs, "The job")->required()->expected(1)->allow_extra_args(false)->type_name("ID");
  command->add_flag("-f,--follow", flags->follow, "Go on until the job has ended");
  command->add_option("--rank", flags->rank, "Print only this rank's")->type_name("N");
  command->footer("Examples:\n  fanfold pool logs 1\n  fanfold pool logs -f 2 --rank 0");

  command = add("cancel", "Stop jobs, or take them out of their queues", cancel);
  command->add_option("job", flags->jobs, "The jobs")->required()->type_name("ID");
  command->footer("It returns at once, and `wait` tells when they are gone.\n\nExample:\n  fanfold pool cancel 1 2");

  command = add("wait", "Wait until jobs have ended, and exit as they did", wait_for);
  command->add_option("job", flags->jobs, "The jobs")->required()->type_name("ID");
  command->add_option("--timeout", flags->timeout, "Give up after this long, with status 124")->type_name("SECONDS");
  command->footer(
      "Examples:\n  fanfold pool wait 1 2\n  fanfold pool wait $(fanfold pool submit job.yaml) --timeout 600");

  add("metrics", "Print the pool's metrics in Prometheus's text format", show_metrics)
      ->footer("Example:\n  fanfold pool metrics > pool.prom");

  for (const Command& each : commands) flags->place.add_to(*each.flags);
  return commands;
}

}  // namespace fanfold::cli
