#include "jobs/apply/group_runner.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/room.h"
#include "base/script_error.h"
#include "jobs/apply/group_fault.h"
#include "table/keys/hash.h"

namespace fanfold::jobs {
namespace {

// For a step outside the function in which a lack of memory should fail only the group.
template <class Step>
auto if_it_fits(Step step) {
  try {
    return step();
  } catch (const JobError& error) {
    if (!std::string_view(error.what()).starts_with(kNotEnoughMemory)) throw;
    throw GroupTooLarge(error.what());
  }
}

}  // namespace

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

GroupRunner::GroupRunner(FoldJob& job, std::size_t fill_memory)
    : job_(job),
      per_row_(!job.options.per_row.empty()),
      host_(job.evaluated, {job.options.group_timeout, &job.cancelled}),
      context_{.print =
                   [this](std::string_view line) {
                     job_.liaison.print_line(labelled_lines(job_.input.key_codec().describe(key_), line));
                   },
               .overwrite = job.options.overwrite,
               .host = &host_},
      machine_(job.executable, context_, {job.options.group_timeout, &job.cancelled}),
      design_(job.call),
      arguments_(job.call, job.input, design_) {
  if (job.input.time_axis()) series_.emplace(job.input, std::max(fill_memory, 4 * kMiB));
  if (!job.options.long_returns.empty()) long_rows_.emplace(job.call, series_.has_value());
}

void GroupRunner::run(const shuffle::Group& group, ResultBuffer& results) {
  key_ = group.key;
  const auto first_row =
      std::ranges::find_if_not(group.records, [&](auto each) { return job_.input.is_from_side(each); });
  if (first_row == group.records.end()) return;
  const Records side_records(group.records.begin(), first_row);
  std::span<shuffle::Record> records = rows_for_function({first_row, group.records.end()});
  try {
    arguments_.load_models(side_records);
    if (per_row_ && design_.may_refuse_rows() && !records.empty()) {
      records = fail_unseen_levels(records, results);
      results.tally.counts.groups += records.empty() ? 1 : 0;
      if (records.empty()) return;
    }
    const Records steps = series_ ? arguments_.after_fit(series_->regular(records), *series_) : records;
    const std::span<Value> arguments =
        if_it_fits([&] { return arguments_.gather(side_records, steps, series_ ? &*series_ : nullptr); });
    add_results(call_function(arguments, std::ssize(steps)), steps, results);
  } catch (const ScriptFailure& failure) {
    if (failure.summary().starts_with(kNotEnoughMemory)) results.all_fitted = false;
    fail_group(records, failure.summary(), failure.what(), results);
  } catch (const GroupFault& fault) {
    if (dynamic_cast<const GroupTooLarge*>(&fault) != nullptr) results.all_fitted = false;
    fail_group(records, fault.what(), fault.what(), results);
  }
}

std::span<shuffle::Record> GroupRunner::rows_for_function(std::span<shuffle::Record> records) {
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

// Returns the other rows.
std::span<shuffle::Record> GroupRunner::fail_unseen_levels(std::span<shuffle::Record> records, ResultBuffer& results) {
  std::size_t kept = 0;
  for (const shuffle::Record record : records) {
    const std::string fault = design_.fault_in(record);
    if (fault.empty()) {
      records[kept++] = record;
      continue;
    }
    if (job_.options.strict) throw GroupFault(fault);
    results.add_row(job_.input.tag(record).row, Failure{fault});
    ++results.tally.rows.failures;
  }
  return records.first(kept);
}

std::span<Value> GroupRunner::call_function(std::span<Value> arguments, Index rows) {
  // Nothing that one group does may depend on which groups this thread ran before.
  context_.random_seed = table::hash_pair(job_.seed, table::hash_key(key_.data(), key_.size()));
  context_.random_calls = 0;
  if (!context_.files_written.empty()) context_.files_written.clear();

  try {
    const std::span<Value> returned = machine_.run(arguments);
    design_.restore_terms(returned);
    return returned;
  } catch (const ScriptError& error) {
    // A bad file is not the group's fault, and ends the job.
    throw ScriptError(error.what() + job_.whereabouts(key_, rows), error.summary());
  }
}

// Whatever fails the group comes before its first result.
void GroupRunner::add_results(std::span<const Value> returned, Records steps, ResultBuffer& results) {
  const Index rows = std::ssize(steps);
  KeptValues values{returned, job_.call.kept_outputs(), per_row_ || long_rows_ ? 0 : KeptValues::kAllRows};
  const auto times = series_ ? series_->future(future_steps(values, rows)) : std::span<const std::int64_t>();
  if (values.row == KeptValues::kAllRows) values.times = times;
  require_fit(values, rows);
  const Index long_rows = long_rows_ ? long_rows_->count(values, job_.call.signature()) : 0;

  results.tally.add_success(rows, values);
  if (long_rows_) {
    const bool is_dated = long_rows_->label == LongRows::Label::time && !times.empty();
    for (; values.row < long_rows; ++values.row) {
      results.add_long_row(key_, values.row, is_dated ? times[values.row] : values.row, values);
    }
  } else if (per_row_) {
    for (const std::size_t bytes = values.bytes(); values.row < rows; ++values.row) {
      if (const RowTag tag = job_.input.tag(steps[values.row]); tag.dropped == 0)
        results.add_row(tag.row, values, bytes);
    }
  } else {
    results.add_group(key_, rows, values);
  }
}

Index GroupRunner::future_steps(const KeptValues& values, Index rows) const {
  // Even with no forecast, a stored model needs the time at which it goes on.
  const Index least = values.row == KeptValues::kAllRows && rows > 0 ? 1 : 0;
  Index steps = 0;
  for (const std::size_t output : values.kept) {
    if (!job_.call.declares(output, dml::RowMeaning::Of::future_steps)) continue;
    steps =
        std::max({steps, least, values.values[output].is(Kind::matrix) ? values.values[output].matrix().rows() : 1});
  }
  return steps;
}

void GroupRunner::require_fit(const KeptValues& values, Index rows) const {
  for (const std::size_t output : values.kept) {
    const Value& value = values.values[output];
    const std::string& name = job_.call.signature().outputs[output].name;
    if (!value.is(Kind::matrix)) {
      if (!value.is_scalar()) fail<GroupFault>("`{}` is {}, which no column can hold", name, describe(value));
    } else if (per_row_ && value.matrix().rows() != rows) {
      fail<GroupFault>("--per-row: `{}` is {}, but the group has {}", name, describe(value), counted(rows, "row"));
    }
  }
  if (values.bytes() > KeptValues::kMostBytes) {
    fail<GroupFault>("the results are too large for a row of the output, which holds {}",
                     size_text(KeptValues::kMostBytes));
  }
  // A sparse result is written from a dense copy.
  for (const std::size_t output : values.kept) {
    if (const Value& value = values.values[output]; value.is(Kind::matrix) && value.matrix().is_sparse())
      if_it_fits([&] { return value.matrix().data(); });
  }
}

void GroupRunner::fail_group(Records records, const std::string& summary, const std::string& diagnostic,
                             ResultBuffer& results) {
  job_.fail_group(key_, std::ssize(records), summary, diagnostic, results.tally);
  if (!per_row_) return results.add_failed_group(key_, std::ssize(records), summary);
  for (const shuffle::Record record : records) results.add_row(job_.input.tag(record).row, Failure{summary});
}

}  // namespace fanfold::jobs
