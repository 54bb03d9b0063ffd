// The records that are text: a job file, a model file's description, and what a pool's node keeps of a launch.
#include "jobs/apply/model_file.h"
#include "jobs/elastic/job_file.h"
#include "pool/nodes/launch_record.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

void run_job_file(std::string_view input) {
  write_file("job.json", input);
  jobs::read_job_file("job.json");
}

Seeds seeds_of_job_file() {
  const jobs::JobFile file("seed.json", {"host:1", "secret", ""});
  return {read_file("seed.json")};
}

void run_model(std::string_view input) { jobs::ModelFile::parse(std::string(input), "models.parquet"); }

Seeds seeds_of_model() {
  return {R"json({"format_version": 2, "shape": "lists", "by": ["k"], "time": {"column": "t"}, "terms": {"B": ["x"]},
    "columns": {"X": ["x", "c"]}, "arguments": {"a": 1, "b": 0.5, "c": true, "d": ""}, "tables": {"X": "side"},
    "factors": {"X": {"c": {"levels": ["p", "q"], "reference": "p"}}}})json"};
}

void run_launch(std::string_view input) {
  write_file("launch", input);
  pool::LaunchRecord::read("launch", 1);
}

Seeds seeds_of_launch() {
  using pool::LaunchRecord;
  return {LaunchRecord::heading("mark", 4000) + LaunchRecord::start_line() + LaunchRecord::end_line({.detail = "why"})};
}

}  // namespace

Entry job_file() { return {'j', run_job_file, seeds_of_job_file}; }
Entry model_description() { return {'m', run_model, seeds_of_model}; }
Entry launch_record() { return {'l', run_launch, seeds_of_launch}; }

}  // namespace fanfold::fuzz
