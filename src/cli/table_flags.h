#pragma once

#include <memory>
#include <string>

#include "base/atomic_file.h"
#include "cli/rank_flags.h"
#include "fanfold/table_job.h"

// What the commands that shuffle a table have in common.
namespace fanfold::cli {

struct StatisticsFlags {
  bool as_text = false;
  std::string json_path;
};

// Declares the inputs and --by.
void add_input_flags(CLI::App& command, TableJobOptions& options);
// Declares the flags for resources and statistics, and then those for the output, to whose group the caller may add.
void add_job_flags(CLI::App& command, TableJobOptions& options, StatisticsFlags& statistics);
// Those for the output alone.
void add_output_flags(CLI::App& command, std::string& output, std::string& format, std::string& compression,
                      bool& spreadsheet_safe);
// Of --seed. Throws InputError.
std::uint64_t parse_seed(std::string_view word);

// Shows a job's statistics as the flags ask.
class StatisticsOutput {
 public:
  // Throws InputError if they could not be written, so create it before the job.
  explicit StatisticsOutput(const StatisticsFlags& flags, const TableJobOptions& options);
  void show(const JobStatistics& statistics);

 private:
  bool as_text_;
  AtomicFile::Existing existing_;
  std::unique_ptr<AtomicFile> json_;
};

// Writes whole lines to standard error, on the rank that speaks for the job.
void show(std::string lines);
// The end of a job's summary: " in 1.20 s, written to out/".
std::string summary_ending(const TableJobOptions& options, const JobStatistics& statistics, bool was_finished,
                           const std::string& remark = "");

}  // namespace fanfold::cli
