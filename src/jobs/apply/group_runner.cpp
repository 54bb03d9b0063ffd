#include "jobs/apply/group_runner.h"

#include "base/counted.h"
#include "base/error.h"
#include "base/script_error.h"
#include "jobs/apply/gather.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {

GroupRunner::GroupRunner(FoldJob& job)
    : job_(job),
      context_{.print =
                   [this](std::string_view line) {
                     job_.progress.print_line(text("[{}] {}", job_.input.key_codec().describe(key_), line));
                   },
               .overwrite = job.options.overwrite},
      machine_(job.executable, context_, {job.options.group_timeout, &job.cancelled}),
      arguments_(job.call.matrices().size()),
      results_(job.call.kept_outputs().size()) {}

void GroupRunner::run(const shuffle::Group& group) {
  key_ = group.key;
  const std::span<const shuffle::Record> records = rows_for_function(group.records);
  const GroupResult* result = call_function(records);
  if (job_.places.empty()) return;
  for (Index row = 0; row < std::ssize(records); ++row) job_.places[job_.input.tag(records[row]).row] = {result, row};
}

std::span<shuffle::Record> GroupRunner::rows_for_function(std::span<shuffle::Record> records) {
  if (job_.options.drop_nulls && job_.input.rows_with_nulls() > 0) {
    std::size_t kept = 0;
    for (const shuffle::Record record : records) {
      const PartitionedInput::RowTag tag = job_.input.tag(record);
      if (tag.dropped == 0) {
        records[kept++] = record;
      } else if (!job_.places.empty()) {
        job_.places[tag.row] = {nullptr, 0};
      }
    }
    records = records.first(kept);
  }
  if (const shuffle::RecordLayout& layout = job_.input.partitions().layout(); layout.order_width != 0) {
    sorter_.sort(records, [&layout](shuffle::Record record) { return layout.order(record); });
  }
  return records;
}

const GroupResult* GroupRunner::call_function(std::span<const shuffle::Record> records) {
  const Index rows = std::ssize(records);
  std::size_t first_word = 0;
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    const Index cols = std::ssize(job_.call.matrices()[at].columns);
    arguments_[at] = gather_matrix(records, first_word, cols);
    first_word += cols;
  }
  // Nothing that one group does may depend on which groups this thread ran before.
  context_.random_seed = table::hash_pair(job_.seed, table::hash_key(key_.data(), key_.size()));
  context_.random_calls = 0;
  if (!context_.files_written.empty()) context_.files_written.clear();

  try {
    const std::span<const Value> values = machine_.run(arguments_);
    if (const std::string fault = fault_in(values, rows); !fault.empty()) return fail_group(rows, fault, fault);
    return results_.add_success(key_, rows, values, job_.call.kept_outputs());
  } catch (const ScriptFailure& failure) {
    return fail_group(rows, failure.summary(), failure.what());
  } catch (const ScriptError& error) {
    // A bad file is not the group's fault, and ends the job.
    throw ScriptError(error.what() + whereabouts(rows), error.summary());
  }
}

// Why the values do not fit the output, or nothing if they do.
std::string GroupRunner::fault_in(std::span<const Value> values, Index rows) const {
  for (const std::size_t output : job_.call.kept_outputs()) {
    const Value& value = values[output];
    const auto name = [&] { return job_.call.signature().outputs[output].name; };
    if (!value.is(Kind::matrix)) {
      if (!value.is_scalar()) return text("`{}` is {}, which no column can hold", name(), describe(value));
    } else if (!job_.places.empty() && value.matrix().rows() != rows) {
      return text("--per-row: `{}` is {}, but the group has {}", name(), describe(value), counted(rows, "row"));
    }
  }
  return {};
}

std::string GroupRunner::whereabouts(Index rows) const {
  return text("\n  in the group {}, of {}", job_.input.key_codec().describe(key_), counted(rows, "row"));
}

const GroupResult* GroupRunner::fail_group(Index rows, const std::string& summary, const std::string& diagnostic) {
  if (job_.options.strict && !job_.cancelled.exchange(true)) {
    const std::string whole = diagnostic + whereabouts(rows);
    // Only a script's diagnostic starts with its place.
    job_.failure = diagnostic == summary ? std::make_exception_ptr(JobError(whole))
                                         : std::make_exception_ptr(ScriptFailure(whole, summary));
  }
  return results_.add_failure(key_, rows, summary);
}

}  // namespace fanfold::jobs
