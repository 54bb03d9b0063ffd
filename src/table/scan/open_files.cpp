#include "table/scan/open_files.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/parallel.h"
#include "table/scan/open_source.h"

namespace fanfold::table {
namespace {

class Opener {
 public:
  Opener(std::vector<InputPath> paths, Spool& spool, const CsvOptions& csv, Crew* crew)
      : spool_(spool), csv_(csv), crew_(crew), files_(paths.size()), warnings_(paths.size()) {
    for (std::size_t at = 0; at < paths.size(); ++at) {
      files_[at].path = std::move(paths[at].path);
      files_[at].folder_values = std::move(paths[at].folder_values);
    }
  }

  std::vector<DatasetFile> run(const Warn& warn) && {
    if (crew_ != nullptr) share();
    for_each_file(0, files_.size(), [&](std::size_t at) {
      if (!files_[at].source) open(at, nullptr);
    });
    for (const std::vector<std::string>& of_file : warnings_) std::ranges::for_each(of_file, warn);
    return std::move(files_);
  }

 private:
  using Names = std::shared_ptr<std::vector<std::string>>;
  struct ByContent {
    bool operator()(const Names& left, const Names& right) const { return *left < *right; }
  };

  void for_each_file(std::size_t first, std::size_t end, FunctionRef<void(std::size_t)> body) const {
    // Opening a file takes a few blocks, which the allocator then keeps for the thread.
    const auto workers = std::min<std::int64_t>(thread_count(), spool_.reader_allowance() / (4 * kBlockBytes));
    parallel_for_on_workers(static_cast<std::int64_t>(end - first), static_cast<int>(workers),
                            [&](std::int64_t turn, int /*worker*/) {
                              if (crew_ != nullptr) crew_->throw_if_stopped();
                              body(first + turn);
                            });
  }

  // Only a CSV file adds to `notes`.
  void open(std::size_t at, WireWriter* notes) {
    DatasetFile& kept = files_[at];
    const InputFile file = crew_ != nullptr ? crew_->open(kept.path, spool_) : InputFile::open(kept.path, spool_);
    kept.name = file.bytes.name;
    kept.identity = file.identity;
    kept.stored_bytes = file.stored_bytes;
    if (is_delimited(file.format)) return keep(at, open_csv(file, spool_, csv_, notes));
    keep(at, file.format == Format::parquet ? open_parquet(file, spool_) : open_ipc(file, spool_));
  }

  void keep(std::size_t at, OpenedSource opened) {
    warnings_[at] = std::move(opened.warnings);
    files_[at].source = std::move(opened.source);
    const std::scoped_lock lock(mutex_);
    files_[at].column_names =
        *lists_.insert(std::make_shared<std::vector<std::string>>(std::move(opened.column_names))).first;
  }

  void share() {
    JobFacts listing;
    std::vector<std::int64_t> sizes;
    for (const DatasetFile& file : files_) {
      listing.push_back({text("the input `{}`", file.path), ""});
      std::error_code error;
      const auto size = static_cast<std::int64_t>(std::filesystem::file_size(file.path, error));
      sizes.push_back(error ? 1 : size);
    }
    crew_->require_same(listing);
    WireWriter own;
    open_share(first_of_share(sizes, crew_->rank(), crew_->ranks()),
               first_of_share(sizes, crew_->rank() + 1, crew_->ranks()), own);
    const std::vector<std::string> told = crew_->all_gather(own.bytes());
    for (int from = 0; from < crew_->ranks(); ++from) {
      for (WireReader reader(told[from], from); from != crew_->rank() && reader.left() > 0;) take_over(reader);
    }
  }

  void open_share(std::size_t first, std::size_t end, WireWriter& told) try {
    for_each_file(first, end, [&](std::size_t at) {
      const DatasetFile& file = files_[at];
      // Several ranks will need all of it, and had better unpack it side by side than in turn.
      if (std::ssize(files_) < crew_->ranks() && FileKind::of(file.path).compression != Compression::none) return;
      WireWriter notes;
      open(at, &notes);
      if (notes.bytes().empty()) return;
      const std::scoped_lock lock(mutex_);
      told.put(at).put_text(file.name).put_text(file.identity).put(file.stored_bytes).put_raw(notes.bytes());
      told.put(warnings_[at].size());
      for (const std::string& warning : warnings_[at]) told.put_text(warning);
    });
  } catch (const InputError&) {
    return;  // each rank now opens what is left, and so all meet the same fault first
  }

  void take_over(WireReader& told) {
    const auto at = told.get<std::size_t>();
    told.require(at < files_.size());
    DatasetFile& file = files_[at];
    file.name = told.get_text();
    file.identity = told.get_text();
    file.stored_bytes = told.get<std::uint64_t>();
    const auto open_bytes = [crew = crew_, &spool = spool_, path = file.path, identity = file.identity] {
      const InputFile found = crew->open(path, spool);
      if (found.identity == identity) return found.bytes;
      fail<InputError>("{}: it has changed, or differs between ranks: {}, or {}", found.bytes.failure(), identity,
                       found.identity);
    };
    keep(at, reopen_csv(told, file.name, open_bytes, spool_, csv_));
    for (auto left = told.get<std::size_t>(); left > 0; --left) warnings_[at].emplace_back(told.get_text());
  }

  Spool& spool_;
  const CsvOptions& csv_;
  Crew* crew_;
  std::vector<DatasetFile> files_;
  std::vector<std::vector<std::string>> warnings_;  // by file
  std::mutex mutex_;
  std::set<Names, ByContent> lists_;
};

}  // namespace

std::vector<DatasetFile> open_files(std::vector<InputPath> paths, Spool& spool, const CsvOptions& csv, const Warn& warn,
                                    Crew* crew) {
  return Opener(std::move(paths), spool, csv, crew).run(warn);
}

}  // namespace fanfold::table
