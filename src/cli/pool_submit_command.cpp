#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>

#include "base/printable.h"
#include "cli/pool_command.h"
#include "cli/pool_flags.h"
#include "pool/client/client.h"
#include "pool/client/logs.h"
#include "pool/client/submission.h"
#include "pool/daemon/policy.h"

namespace fanfold::cli {
namespace {

constexpr std::string_view kWordFlag = "--command-word";

struct SubmitFlags {
  PlaceFlags place;
  std::vector<std::string> files;
  std::vector<std::string> marked_words;
  std::optional<std::string> name;
  std::optional<std::string> queue;
  std::optional<std::string> priority;
  std::optional<int> ranks;
  std::optional<int> min_ranks;
  ResourceFlags request;
  std::vector<std::string> selector;
  std::optional<double> grace;
  std::optional<int> retries;
  bool quiet = false;
};

pool::SubmittedJob job_of_flags(const SubmitFlags& flags) {
  const int ranks = flags.ranks.value_or(std::max(1, flags.min_ranks.value_or(1)));
  const int min = flags.min_ranks.value_or(ranks);
  if (min > ranks) fail<InputError>("--min-ranks is {}, but --ranks is only {}", min, ranks);
  pool::RoleSpec spec{.role = {.name = "rank",
                               .request = flags.request.resources(),
                               .node_selector = labels_of(flags.selector, "--on")},
                      .replicas = ranks};
  spec.role.request.try_emplace(sched::kCpu, 1000);
  std::erase_if(spec.role.request, [](const auto& entry) { return entry.second == 0; });
  for (const std::string& word : flags.marked_words) spec.command.push_back(word.substr(word.empty() ? 0 : 1));
  const std::string& program = spec.command[0];
  return {.name = program.substr(program.rfind('/') + 1), .min = min, .roles = {{.spec = spec}}};
}

std::vector<pool::SubmittedJob> jobs_of_file(const SubmitFlags& flags, std::vector<std::string>& warnings) {
  const std::string& file = flags.files[0];
  const bool is_yaml = file.ends_with(".yaml") || file.ends_with(".yml") || file.ends_with(".json");
  if (flags.files.size() > 1 || !(is_yaml || file == "-" || file.starts_with("/dev/"))) {
    fail<InputError>("`submit` takes one YAML file, or a command after `--`, as in: fanfold pool submit -- {}", file);
  }
  if (flags.ranks || flags.min_ranks || !flags.request.resources().empty() || !flags.selector.empty()) {
    fail<InputError>("`{}` says which ranks the job has and what they need, so no flag may", file);
  }
  return pool::jobs_of_file(file, warnings);
}

void override_with(const SubmitFlags& flags, pool::SubmittedJob& job) {
  job.name = flags.name.value_or(job.name);
  job.queue = flags.queue.value_or(job.queue);
  job.retries = flags.retries.value_or(job.retries);
  for (pool::SubmittedRole& role : job.roles) {
    if (flags.grace) role.grace = checked_seconds(*flags.grace, "--grace", pool::kMostGraceSeconds);
  }
  if (!flags.priority) return;
  const std::string_view written = *flags.priority;
  if (written.empty()) fail<InputError>("--priority takes a number or the name of a PriorityClass");
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(written.begin(), written.end(), number);
  const bool is_number = error == std::errc() && end == written.end();
  job.priority_class = is_number ? "" : written;
  if (is_number) job.priority = number;
}

ExitStatus execute(const SubmitFlags& flags) {
  if (flags.files.empty() == flags.marked_words.empty()) {
    fail<InputError>("`submit` takes either a YAML file or a command after `--`; see --help");
  }
  const auto warn = [&](const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (!flags.quiet) std::fprintf(stderr, "fanfold: warning: %s\n", printable(warning).c_str());
    }
  };
  std::vector<std::string> warnings;
  auto jobs = flags.files.empty() ? std::vector{job_of_flags(flags)} : jobs_of_file(flags, warnings);
  for (pool::SubmittedJob& job : jobs) override_with(flags, job);
  warn(warnings);
  pool::Client client(flags.place.place().socket);
  const auto accepted = client.ask<pool::Accepted>(pool::submission_of(std::move(jobs)));
  warn(accepted.warnings);
  for (const pool::JobId id : accepted.jobs) pool::print(text("{}\n", id));
  return ExitStatus::done;
}

}  // namespace

std::vector<std::string> with_submitted_command_marked(std::vector<std::string> words) {
  if (words.size() < 2 || words[0] != "pool" || words[1] != "submit") return words;
  auto word = std::ranges::find(words, "--");
  if (word != words.end()) word = words.erase(word);
  for (; word != words.end(); ++word) *word = text("{}=:{}", kWordFlag, *word);
  return words;
}

Command add_pool_submit_command(CLI::App& pool) {
  const auto flags = std::make_shared<SubmitFlags>();
  const auto rank_count = CLI::Range(1, pool::kMostRanks).description("");
  CLI::App* command = pool.add_subcommand("submit", "Queue a command or a Volcano Job, and print its id");
  command->usage("fanfold pool submit [OPTIONS] -- COMMAND...\nfanfold pool submit [OPTIONS] FILE");
  command->add_option("file", flags->files, "A YAML file of Volcano Jobs; - reads standard input")->type_name("FILE");
  command->add_option(std::string(kWordFlag), flags->marked_words)->allow_extra_args(false)->group("");
  command->add_option("--queue", flags->queue, "Its queue (default: the one named `default`)")->type_name("NAME");
  command->add_option("--priority", flags->priority, "A number or a PriorityClass; higher preempts lower")
      ->type_name("P");
  command->add_option("--ranks", flags->ranks, "How many copies run (default: 1)")->check(rank_count)->type_name("N");
  command->add_option("--min-ranks", flags->min_ranks, "How many it cannot do without (default: all)")
      ->check(rank_count)
      ->type_name("M");
  command->add_option("--cpus", flags->request.cpus, "For each rank, such as 4 or 0.5 (default: 1)")->type_name("N");
  command->add_option("--memory", flags->request.memory, "For each rank, such as 2GiB")->type_name("SIZE");
  command->add_option("--gpus", flags->request.gpus, "For each rank")->type_name("N");
  command->add_option("--resource", flags->request.others, "Something else that each rank needs")
      ->allow_extra_args(false)
      ->type_name("NAME=N");
  command->add_option("--on", flags->selector, "Run only on nodes with this label")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
  command->add_option("--name", flags->name, "For `status` (default: the program's)")->type_name("NAME");
  command->add_option("--grace", flags->grace, "From SIGTERM to SIGKILL (default: the pool's)")->type_name("SECONDS");
  command->add_option("--retries", flags->retries, "How often it starts again after a node is lost (default: 3)")
      ->check(CLI::Range(0, 1'000'000).description(""))
      ->type_name("N");
  command->add_flag("-q,--quiet", flags->quiet, "Show no warnings");
  flags->place.add_to(*command);
  command->footer(
      "The command runs without a shell, in this folder and with this environment.\n\n"
      "Examples:\n"
      "  fanfold pool submit --cpus 4 -- fanfold shuffle events/ --by user -o by_user/\n"
      "  fanfold pool submit --priority 9 --ranks 8 --gpus 1 -- python train.py\n"
      "  fanfold pool submit job.yaml");
  return {command, [flags] { return execute(*flags); }};
}

}  // namespace fanfold::cli
