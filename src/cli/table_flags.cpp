#include "cli/table_flags.h"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <fstream>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/printable.h"
#include "cli/device_flags.h"

namespace fanfold::cli {
namespace {

bool holds_something_else(const std::string& path) {
  constexpr std::size_t kStartBytes = 64;
  std::string start(kStartBytes, '\0');
  std::ifstream file(path);
  start.resize(file.read(start.data(), kStartBytes).gcount());
  return !start.empty() && !(start.starts_with('{') && start.find("\"rows_in\"") != std::string::npos);
}

}  // namespace

std::uint64_t parse_seed(std::string_view word) {
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), seed);
  if (error != std::errc() || end != word.end()) {
    fail<InputError>("--seed takes a whole number from 0 to 2^64 - 1, but was given `{}`", word);
  }
  return seed;
}

void add_input_flags(CLI::App& command, TableJobOptions& options) {
  command.add_option("INPUT", options.inputs, "Parquet, CSV, TSV or Arrow files, folders, globs, or -")->required();
  command
      .add_option_function<std::string>(
          "--by", [&options](const std::string& list) { options.by = parse_column_list(list, "--by"); },
          "The key: rows with equal values of it stay together")
      ->type_name("COLUMNS")
      ->required();
}

void add_job_flags(CLI::App& command, TableJobOptions& options, StatisticsFlags& statistics) {
  command.option_defaults()->group("RUNNING");
  add_shared_flags(command, options.threads, options.overwrite, options.quiet);
  command
      .add_option_function<std::string>(
          "--memory", [&options](const std::string& size) { options.memory = parse_size(size, "--memory"); },
          "Spill to disk beyond this, such as 256MiB (default: 3/4 of what there is)")
      ->type_name("SIZE");
  command.add_option("--spill-dir", options.spill_dir, "Where to spill (default: $TMPDIR or /tmp)")
      ->type_name("FOLDER");
  command.add_flag("--resume", options.resume, "Keep the partitions that an interrupted run finished");
  command.add_flag("--stats", statistics.as_text, "Show what was moved, and where the time and memory went");
  command.add_option("--stats-json", statistics.json_path, "Write the same to a file, as JSON")->type_name("FILE");
  add_trace_flags(command, options.trace);
  add_device_flags(command, options);
  add_output_flags(command, options.output, options.format, options.compression, options.spreadsheet_safe);
}

void add_output_flags(CLI::App& command, std::string& output, std::string& format, std::string& compression,
                      bool& spreadsheet_safe) {
  command.option_defaults()->group("OUTPUT");
  command.add_option("-o,--output", output, "A folder/ of parts, or a file (default: standard output)")
      ->type_name("PATH");
  command.add_option("--format", format, "parquet, arrow, csv or tsv, where the output's name does not say")
      ->type_name("FORMAT");
  command
      .add_option("--compression", compression,
                  "none, snappy, zstd, gzip, lz4 or brotli (default: snappy where it pays)")
      ->type_name("CODEC");
  command.add_flag("--spreadsheet-safe", spreadsheet_safe, "In CSV and TSV, put ' before text that could be a formula");
}

StatisticsOutput::StatisticsOutput(const StatisticsFlags& flags, const TableJobOptions& options)
    : as_text_(flags.as_text),
      existing_(options.overwrite || options.resume ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse) {
  if (flags.json_path.empty() || !speaks_for_job()) return;
  const std::string path = flags.json_path == "-" ? "/dev/stdout" : flags.json_path;
  if (lies_within(path, options.output.empty() || options.output == "-" ? "/dev/stdout" : options.output)) {
    fail<InputError>("--stats-json `{}` is where the table goes; name another file", flags.json_path);
  }
  if (existing_ == AtomicFile::Existing::refuse) AtomicFile::refuse_existing(path);
  json_ = std::make_unique<AtomicFile>(path);
  // --overwrite is given with the table in mind, so it must not cost the user some other file.
  if (!json_->is_stream() && holds_something_else(path)) {
    fail<InputError>("--stats-json would replace `{}`, which holds no statistics; name another file", path);
  }
}

void StatisticsOutput::show(const JobStatistics& statistics) {
  if (as_text_) cli::show(statistics.as_text());
  if (!json_) return;
  json_->write(statistics.as_json());
  json_->publish(existing_);
}

void show(std::string lines) {
  if (!speaks_for_job()) return;
  if (!lines.empty() && !lines.ends_with('\n')) lines += '\n';
  std::fputs(printable_lines(lines).c_str(), stderr);
}

std::string summary_ending(const TableJobOptions& options, const JobStatistics& statistics, bool was_finished,
                           const std::string& remark) {
  if (was_finished)
    return text("{}, already finished in {}; leave out --resume to run it again", remark, printable(options.output));
  const bool to_file = !options.output.empty() && options.output != "-";
  return text(" in {:.2f} s{}{}{}", statistics.seconds(), remark,
              statistics.partitions_kept > 0 ? text(", {} kept", counted(statistics.partitions_kept, "partition")) : "",
              to_file ? text(", written to {}", printable(options.output)) : "");
}

}  // namespace fanfold::cli
