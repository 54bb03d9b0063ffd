#include "jobs/common/table_rank.h"

#include <arrow/array/array_base.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/control_scope.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "jobs/common/agreement.h"
#include "jobs/common/device_setup.h"
#include "jobs/common/job_setup.h"
#include "jobs/common/rank_destination.h"
#include "table/scan/input_file.h"

namespace fanfold::jobs {

// A pipe can be read only once, so the ranks of a process share what one of them has made of each input.
class OpenedInputs {
 public:
  table::InputFile open(const std::string& path, table::Spool& spool) {
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[path];
    lock.unlock();
    const std::scoped_lock opening(entry.mutex);
    try {
      if (!entry.file && !entry.failure) entry.file = table::InputFile::open(path, spool);
    } catch (...) {
      entry.failure = std::current_exception();
    }
    if (!entry.file) std::rethrow_exception(entry.failure);
    return *entry.file;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<table::InputFile> file;
    std::exception_ptr failure;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

TableRank::TableRank(const JobRank& rank, const TableJobOptions& options, OutputOwner& owner, OpenedInputs& inputs)
    : rank_(rank),
      owner_(owner),
      inputs_(inputs),
      reporter_(options.quiet || !rank.is_root()),
      device_kind_(options.device),
      device_(open_device(options, rank.all)),
      budget_(Budget::of(options, rank)),
      least_memory_(budget_.memory),
      liaison_(rank, reporter_.progress(), [&owner](net::WireReader& note) { owner.take_note(note); }) {
  budget_.device = device_.get();
  const std::uint8_t has_bar = reporter_.progress().is_visible() ? 1 : 0;
  const std::vector<net::Buffer> told = all().all_gather(net::WireWriter().put(budget_.memory).put(has_bar).bytes());
  for (net::Rank from = 0; from < ranks(); ++from) {
    net::WireReader reader(net::view_of(told[from]), from);
    const auto memory = reader.get<std::size_t>();
    memory_of_job_ += memory;
    least_memory_ = std::min(least_memory_, memory);
    if (reader.get<std::uint8_t>() != 0 && !is_root()) reporter_.progress().count_unseen();
  }
  // This gives back what dividing a limit among the ranks rounded away.
  if (ranks() > 1) memory_of_job_ += -memory_of_job_ % kKiB;
}

TableRank::~TableRank() = default;

table::ScanOptions TableRank::scan_options(const CsvOptions& csv) {
  return {csv, budget_.spill_folder, budget_.memory, ranks() > 1 ? this : nullptr, rank_.ranks_in_process == 1};
}

void TableRank::read_share(const table::Scan& scan, int readers, Insert insert) {
  const std::vector<std::int64_t> pieces = scan.pieces_of(rank(), ranks());
  parallel_for_on_workers(std::ssize(pieces), readers, [&](std::int64_t turn, int worker) {
    scan.read(pieces[turn], [&](std::int64_t first_row, const arrow::ArrayVector& columns) {
      throw_if_stopped();
      insert(first_row, columns, worker);
      reporter_.add_rows_read(columns.front()->length());
    });
  });
}

JobStatistics TableRank::statistics(std::span<const shuffle::Volume> partitions) const {
  JobStatistics statistics = reporter_.statistics(rank_, partitions);
  statistics.memory_limit = memory_of_job_;
  if (device_) statistics.device = device_statistics(*device_, device_kind_, all());
  return statistics;
}

std::vector<std::string> TableRank::all_gather(std::string_view own) {
  std::vector<std::string> gathered;
  for (const net::Buffer& message : all().all_gather(own)) gathered.emplace_back(net::view_of(message));
  return gathered;
}

void TableRank::require_same(const JobFacts& facts) { jobs::require_same(all(), facts); }

table::InputFile TableRank::open(const std::string& path, table::Spool& spool) {
  if (rank_.ranks_in_process > 1) return inputs_.open(path, spool);
  if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored)) {
    fail<InputError>("{} can be read only once, so ranks in separate processes cannot share it; save it to a file",
                     path == "-" ? "standard input" : text("`{}`", path));
  }
  return table::InputFile::open(path, spool);
}

void run_table_job(const char* name, const TableJobOptions& options, int ranks, JobFacts given,
                   FunctionRef<void(TableRank&)> job) {
  given.insert(given.begin(), {{"the command", name},
                               {"the input", options.table ? "in memory" : fact_of(options.inputs)},
                               {"--by", fact_of(options.by)},
                               {"-o", fact_of_output(options)},
                               {"--format", options.format},
                               {"--compression", options.compression},
                               {"--spreadsheet-safe", options.spreadsheet_safe ? "on" : "off"},
                               {"--device", options.device}});
  std::ranges::move(table::facts_of(options.csv), std::back_inserter(given));
  OutputOwner owner;
  OpenedInputs inputs;
  const auto run_rank = [&](const JobRank& place) {
    // Rank 0 tells the progress of all.
    JobControl own = job_control();
    if (!place.is_root()) own.progress = nullptr;
    const ControlScope scope(own);
    require_same(place.all, given);
    try {
      TableRank rank(place, options, owner, inputs);
      job(rank);
    } catch (const shuffle::device::Failure& failure) {
      fail<JobError>("--device {}: {}", options.device, failure.what());
    }
  };
  try {
    run_under(options.control,
              [&] { run_on_ranks({name, options.gang, ranks, options.threads, options.trace}, run_rank); });
  } catch (const InputError&) {
    if (owner.destination && !options.resume) owner.destination->discard();
    throw;
  } catch (const JobError& error) {
    if (owner.is_abandoned) owner.destination->discard();
    const std::string hint = owner.destination ? owner.destination->resume_hint() : "";
    if (hint.empty()) throw;
    if (dynamic_cast<const Cancelled*>(&error) != nullptr) fail<Cancelled>("{}\n  {}", error.what(), hint);
    fail<JobError>("{}\n  {}", error.what(), hint);
  }
}

}  // namespace fanfold::jobs
