#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "base/atomic_file.h"
#include "base/counted.h"
#include "base/error.h"
#include "base/printable.h"
#include "cli/commands.h"
#include "trace/report/csv.h"
#include "trace/report/metrics_json.h"
#include "trace/report/page.h"
#include "trace/report/perfetto.h"
#include "trace/report/summary.h"

namespace fanfold::cli {
namespace {

namespace fs = std::filesystem;
using trace::Analysis;
using trace::Sink;

constexpr std::string_view kStandardOutput = "-";

struct TraceFlags {
  std::string input;
  std::string events;
  std::string regions;
  std::string html;
  std::string perfetto;
  bool json = false;
  bool spreadsheet_safe = false;
  bool overwrite = false;
  bool quiet = false;
};

struct Output {
  std::string flag;
  std::string path;
  std::function<void(Sink)> write;
  bool is_in_folder = false;  // which may have to be made

  [[nodiscard]] std::string file() const { return path == kStandardOutput ? "/dev/stdout" : path; }
};

std::vector<Output> choose_outputs(const TraceFlags& flags, const Analysis& analysis) {
  std::vector<Output> outputs;
  const auto add = [&](const char* flag, const std::string& path, std::function<void(Sink)> write) {
    if (!path.empty()) outputs.push_back({flag, path, std::move(write)});
  };
  const auto add_to_folder = [&](const char* flag, const fs::path& path, std::function<void(Sink)> write) {
    outputs.push_back({flag, path, std::move(write), true});
  };
  const trace::Trace& trace = analysis.trace;
  const CellGuard guard{.for_spreadsheets = flags.spreadsheet_safe};

  add("--html", flags.html, [&](Sink sink) { sink(page_of(analysis)); });
  add("--perfetto", flags.perfetto, [&](Sink sink) { write_perfetto(analysis, sink); });
  if (!flags.events.empty()) {
    const fs::path folder = flags.events;
    const std::vector<std::string> names = csv_names(trace, "timing-events");
    for (std::size_t i = 0; i < names.size(); ++i) {
      add_to_folder("--events", folder / names[i], [&, i](Sink sink) { write_events(trace.processes[i], sink); });
    }
    add_to_folder("--events", folder / "event-codes.csv",
                  [&, guard](Sink sink) { write_event_codes(trace, guard, sink); });
  }
  if (flags.regions == kStandardOutput) {
    const CellGuard shown{.for_spreadsheets = flags.spreadsheet_safe, .for_terminal = isatty(STDOUT_FILENO) == 1};
    add("--regions", flags.regions, [&, shown](Sink sink) { write_all_regions(analysis, shown, sink); });
  } else if (!flags.regions.empty()) {
    const std::vector<std::string> names = csv_names(trace, "trace");
    for (std::size_t i = 0; i < names.size(); ++i) {
      add_to_folder("--regions", fs::path(flags.regions) / names[i],
                    [&, i, guard](Sink sink) { write_regions(analysis, i, guard, sink); });
    }
  }
  if (flags.json) add("--json", "-", [&](Sink sink) { sink(json_of(analysis)); });
  if (outputs.empty()) add("the summary", "-", [&](Sink sink) { sink(summary_of(analysis)); });
  return outputs;
}

fs::path with_links_followed(const fs::path& path) {
  std::error_code error;
  const fs::path followed = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : followed;
}

// Whatever can be seen to be wrong is refused before anything is written.
void check(const std::vector<Output>& outputs, const TraceFlags& flags, const trace::Trace& trace) {
  std::map<fs::path, std::string> users;
  for (const trace::Process& process : trace.processes) users[with_links_followed(process.file)] = "the trace itself";
  for (const Output& output : outputs) {
    const auto [user, is_new] = users.try_emplace(with_links_followed(output.file()), output.flag);
    if (!is_new && user->first != "/dev/null") {
      fail<InputError>("{} and {} cannot share {}", user->second, output.flag,
                       output.path == kStandardOutput ? "standard output" : text("`{}`", output.path));
    }
    if (!flags.overwrite) AtomicFile::refuse_existing(output.file());
  }
  for (const Output& output : outputs) {
    std::error_code error;
    const fs::path folder = fs::path(output.path).parent_path();
    if (output.is_in_folder) fs::create_directories(folder, error);
    if (error) fail<InputError>("cannot make the folder `{}`: {}", folder.string(), error.message());
  }
  for (const Output& output : outputs) {
    if (!AtomicFile::names_stream(output.file())) const AtomicFile trial(output.file());
  }
}

// Files of an earlier export would be taken for ranks of this one.
void find_leftovers(const std::string& folder, const trace::Trace& trace, const std::string& prefix,
                    std::vector<std::string>& warnings) {
  if (folder.empty() || folder == kStandardOutput) return;
  std::set<std::string> others;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix + '.') && name.ends_with(".csv")) others.insert(name);
  }
  for (const std::string& name : csv_names(trace, prefix)) others.erase(name);
  if (others.empty()) return;
  warnings.push_back(text("`{}` also holds {} not of this trace, such as `{}`", folder,
                          counted(std::ssize(others), "file"), *others.begin()));
}

void warn(const std::vector<std::string>& warnings) {
  constexpr std::size_t kMostShown = 10;
  for (std::size_t i = 0; i < std::min(warnings.size(), kMostShown); ++i) {
    std::fprintf(stderr, "fanfold: warning: %s\n", printable(warnings[i]).c_str());
  }
  if (warnings.size() <= kMostShown) return;
  std::fprintf(stderr, "fanfold: warning: and %zu more, which --json lists\n", warnings.size() - kMostShown);
}

ExitStatus execute(const TraceFlags& flags) {
  if (flags.events == kStandardOutput) fail<InputError>("--events writes several files, so it needs a folder, not `-`");
  if (flags.spreadsheet_safe && flags.events.empty() && flags.regions.empty())
    fail<InputError>("--spreadsheet-safe is for CSV, which only --regions and --events write");
  const Analysis analysis = analyse(trace::read_trace(flags.input));
  const std::vector<Output> outputs = choose_outputs(flags, analysis);
  check(outputs, flags, analysis.trace);

  std::vector<std::string> warnings;
  find_leftovers(flags.events, analysis.trace, "timing-events", warnings);
  find_leftovers(flags.regions, analysis.trace, "trace", warnings);
  if (analysis.metrics.dropped > 0)
    warnings.push_back("the trace lacks " + counted(analysis.metrics.dropped, "dropped event"));
  warnings.insert(warnings.end(), analysis.trace.warnings.begin(), analysis.trace.warnings.end());
  if (!flags.quiet) warn(warnings);

  for (const Output& output : outputs) {
    AtomicFile file(output.file());
    const bool is_terminal = isatty(file.descriptor()) == 1;
    output.write([&](std::string_view bytes) { is_terminal ? file.write(printable_lines(bytes)) : file.write(bytes); });
    file.publish(flags.overwrite ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
  }
  return ExitStatus::done;
}

}  // namespace

Command add_trace_command(CLI::App& program) {
  const auto flags = std::make_shared<TraceFlags>();
  CLI::App* command = program.add_subcommand("trace", "Report on the trace of a finished, killed or running job");
  const auto add_path = [&](const char* name, std::string& path, const char* kind, const char* meaning) {
    return command->add_option(name, path, meaning)->type_name(kind)->check([](const std::string& given) {
      return std::string(given.empty() ? "the path is empty" : "");
    });
  };
  add_path("trace", flags->input, "DIR", "The folder that was recorded into, or one of its files")->required();
  command->add_flag("--json", flags->json, "Print all the metrics as JSON");
  add_path("--html", flags->html, "FILE", "Write one self-contained page with a timeline; - prints it");
  add_path("--perfetto", flags->perfetto, "FILE", "Write Chrome trace JSON, for Perfetto; - prints it");
  add_path("--regions", flags->regions, "DIR", "Write a CSV file of regions for each rank; - prints them as one table");
  add_path("--events", flags->events, "DIR", "Write a CSV file of raw events for each rank, and one of their codes");
  command->add_flag("--spreadsheet-safe", flags->spreadsheet_safe, "In CSV, put ' before names that could be formulas");
  command->add_flag("--overwrite", flags->overwrite, "Replace outputs that exist");
  command->add_flag("-q,--quiet", flags->quiet, "Show no warnings");
  command->footer(
      "With no output chosen, it prints a summary.\n\n"
      "Examples:\n"
      "  fanfold shuffle events/ --by user -o by_user/ --trace traces/\n"
      "  fanfold trace traces/\n"
      "  fanfold trace traces/ --html report.html --perfetto trace.json --regions csv/");
  return {command, [flags] { return execute(*flags); }};
}

}  // namespace fanfold::cli
