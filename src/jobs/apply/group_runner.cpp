#include "jobs/apply/group_runner.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/script_error.h"
#include "jobs/apply/gather.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {

std::string FoldJob::whereabouts(std::string_view key, Index rows) const {
  return text("\n  in the group {}, of {}", input.key_codec().describe(key), counted(rows, "row"));
}

void FoldJob::fail_group(std::string_view key, Index rows, const std::string& summary, const std::string& diagnostic,
                         Tally& tally) {
  tally.add_failure(rows, key, summary);
  if (!options.strict || cancelled.exchange(true)) return;
  const std::string whole = diagnostic + whereabouts(key, rows);
  // Only a script's diagnostic starts with its place.
  failure = diagnostic == summary ? std::make_exception_ptr(JobError(whole))
                                  : std::make_exception_ptr(ScriptFailure(whole, summary));
}

GroupRunner::GroupRunner(FoldJob& job)
    : job_(job),
      per_row_(!job.options.per_row.empty()),
      host_(job.evaluated, {job.options.group_timeout, &job.cancelled}),
      context_{.print =
                   [this](std::string_view line) {
                     job_.progress.print_line(text("[{}] {}", job_.input.key_codec().describe(key_), line));
                   },
               .overwrite = job.options.overwrite,
               .host = &host_},
      machine_(job.executable, context_, {job.options.group_timeout, &job.cancelled}),
      arguments_(job.call.matrices().size()) {}

void GroupRunner::run(const shuffle::Group& group, ResultBuffer& results) {
  key_ = group.key;
  const Records records = rows_for_function(group.records);
  const Index rows = std::ssize(records);
  const std::optional<std::span<Value>> returned = call_function(records, results);
  if (!returned) return;
  KeptValues values{*returned, job_.call.kept_outputs(), per_row_ ? 0 : KeptValues::kAllRows};
  if (const std::string fault = fault_in(values, rows); !fault.empty())
    return fail_group(records, fault, fault, results);

  results.tally.add_success(rows, values);
  if (!per_row_) return results.add_group(key_, rows, values);
  for (; values.row < rows; ++values.row) results.add_row(job_.input.tag(records[values.row]).row, values);
}

GroupRunner::Records GroupRunner::rows_for_function(std::span<shuffle::Record> records) {
  if (job_.input.drops_rows()) {
    const auto dropped =
        std::ranges::remove_if(records, [&](auto record) { return job_.input.tag(record).dropped != 0; });
    records = records.first(records.size() - dropped.size());
  }
  if (const shuffle::RecordLayout& layout = job_.input.layout(); layout.order_width != 0) {
    sorter_.sort(records, {layout, shuffle::SortKey::Field::order});
  }
  return records;
}

std::optional<std::span<Value>> GroupRunner::call_function(Records records, ResultBuffer& results) {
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
    return machine_.run(arguments_);
  } catch (const ScriptFailure& failure) {
    fail_group(records, failure.summary(), failure.what(), results);
    return std::nullopt;
  } catch (const ScriptError& error) {
    // A bad file is not the group's fault, and ends the job.
    throw ScriptError(error.what() + job_.whereabouts(key_, std::ssize(records)), error.summary());
  }
}

// Why the values do not fit the output, or nothing if they do.
std::string GroupRunner::fault_in(const KeptValues& values, Index rows) const {
  for (const std::size_t output : values.kept) {
    const Value& value = values.values[output];
    const auto name = [&] { return job_.call.signature().outputs[output].name; };
    if (!value.is(Kind::matrix)) {
      if (!value.is_scalar()) return text("`{}` is {}, which no column can hold", name(), describe(value));
    } else if (per_row_ && value.matrix().rows() != rows) {
      return text("--per-row: `{}` is {}, but the group has {}", name(), describe(value), counted(rows, "row"));
    }
  }
  if (values.bytes() <= KeptValues::kMostBytes) return {};
  return text("the results are too large for a row of the output, which holds {}", size_text(KeptValues::kMostBytes));
}

void GroupRunner::fail_group(Records records, const std::string& summary, const std::string& diagnostic,
                             ResultBuffer& results) {
  job_.fail_group(key_, std::ssize(records), summary, diagnostic, results.tally);
  if (!per_row_) return results.add_group(key_, std::ssize(records), Failure{summary});
  for (const shuffle::Record record : records) results.add_row(job_.input.tag(record).row, Failure{summary});
}

}  // namespace fanfold::jobs
