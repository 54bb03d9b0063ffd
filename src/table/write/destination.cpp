#include "table/write/destination.h"
#include "table/write/background_sink.h"

#include <unistd.h>

#include <filesystem>

#include "base/atomic_file.h"
#include "base/atomic_folder.h"
#include "base/control_scope.h"
#include "base/restart.h"
#include "fanfold/trace.h"
#include "table/write/resume_record.h"

namespace fanfold::table {
namespace {

const trace::Name kPublish("publish");

namespace fs = std::filesystem;
using Target = OutputFormat::Target;
using ByteCount = std::atomic<std::uint64_t>;

class PartSink : public ByteSink {
 public:
  PartSink(AtomicFolder& folder, const std::string& name, ByteCount& count)
      : file_(folder.create_part(name)), count_(count) {}

  void write(std::string_view bytes) override { file_.write(bytes); }
  void finish(std::uint64_t total_bytes) override {
    file_.close();
    count_ += total_bytes;
  }

 private:
  PartFile file_;
  ByteCount& count_;
};

class WholeSink : public ByteSink {
 public:
  WholeSink(AtomicFile& file, ByteCount& count) : file_(file), count_(count) {}

  void write(std::string_view bytes) override { file_.write(bytes); }
  void finish(std::uint64_t total_bytes) override { count_ += total_bytes; }

 private:
  AtomicFile& file_;
  ByteCount& count_;
};

bool names_folder(const std::string& path, bool partitioned) {
  std::error_code ignored;
  if (path.ends_with('/') || fs::is_directory(path, ignored)) return true;
  return partitioned && !FileKind::of(path).format && !AtomicFile::names_stream(path);
}

Target target_of(const AtomicFile* file) {
  if (file == nullptr) return Target::folder;
  if (!file->is_stream()) return Target::file;
  return isatty(file->descriptor()) == 1 ? Target::terminal : Target::stream;
}

}  // namespace

Destination::Destination(DestinationOptions options) : options_(std::move(options)) {
  std::string& path = options_.path;
  if (path.empty() || path == "-") path = "/dev/stdout";
  if (path.find("://") != std::string::npos) fail<InputError>("cannot write `{}`: only local files can be", path);
  if (names_folder(path, options_.partitioned)) {
    folder_ = std::make_unique<AtomicFolder>(path);
    record_ = std::make_unique<ResumeRecord>(folder_->staging(), folder_.get(), path);
    options_.overwrite = options_.overwrite || folder_->is_half_published();
  } else {
    file_ = std::make_unique<AtomicFile>(path);
  }
  const Target target = target_of(file_.get());
  if (file_ && file_->is_stream()) {
    if (options_.resume) fail<InputError>("--resume needs -o with a file or folder: a stream cannot be resumed");
    if (options_.partitioned && options_.format.empty() && !FileKind::of(path).format) options_.format = "arrow";
  } else if (file_) {
    // It has shown that it can be created. Kept any longer, it might have a name for a kill to leave behind.
    file_path_ = std::exchange(file_, nullptr)->destination();
    file_staging_ = std::make_unique<StagingFolder>(file_path_, StagingFolder::Place::beside, path);
    record_ = std::make_unique<ResumeRecord>(*file_staging_, nullptr, path);
  }
  options_.overwrite = options_.overwrite || is_from_earlier_run(stamped_path());
  // Whether a stamped output is this job's own is known only in begin().
  if (is_occupied() && !options_.overwrite && !(options_.resume && Stamp::of(stamped_path()))) already_exists(path);
  choose({path, target, options_.format, options_.compression, options_.spreadsheet_safe});
}

Destination::~Destination() = default;

bool Destination::is_occupied() const {
  return folder_ ? folder_->is_occupied() : record_ && access(file_path_.c_str(), F_OK) == 0;
}

std::string Destination::stamped_path() const { return folder_ ? folder_->marker_path() : file_path_; }

std::optional<Stamp> Destination::own_stamp() const {
  std::optional<Stamp> stamp = Stamp::of(stamped_path());
  if (!stamp || stamp->facts_digest != facts_digest_) return std::nullopt;
  std::error_code ignored;
  const std::uint64_t bytes = folder_ ? folder_->published_bytes() : fs::file_size(stamped_path(), ignored);
  return bytes == stamp->bytes ? stamp : std::nullopt;
}

std::optional<std::string> Destination::begin(JobFacts facts) {
  if (is_stream()) return std::nullopt;
  facts.insert(facts.begin(), {{"fanfold's version", FANFOLD_VERSION},
                               {"--format", folder_ ? format().extension.substr(1) : options_.format},
                               {"--compression", options_.compression}});
  // No fact when it is off, as in the records of versions that lacked it.
  if (options_.spreadsheet_safe) facts.push_back({"--spreadsheet-safe", "on"});
  facts_digest_ = digest_of(facts);
  const bool may_be_done = options_.resume || is_from_earlier_run(stamped_path());
  if (const std::optional<Stamp> stamp = may_be_done ? own_stamp() : std::nullopt) {
    record_->begin(std::move(facts), /*resume=*/false);
    if (is_from_earlier_run(stamped_path())) mark_as_own(stamped_path());
    bytes_written_ = stamp->bytes;
    return stamp->summary;
  }
  if (options_.resume && !options_.overwrite && is_occupied()) {
    fail<InputError>("`{}` already exists, and it or the job has changed since; pass --overwrite to replace it",
                     options_.path);
  }
  record_->begin(std::move(facts), options_.resume);
  bytes_written_ = record_->kept_bytes();
  return std::nullopt;
}

bool Destination::was_finished(std::uint32_t partition) const { return record_ && record_->was_finished(partition); }

std::vector<SavedPartition> Destination::kept() const {
  return record_ ? record_->kept() : std::vector<SavedPartition>();
}

void Destination::save(std::uint32_t partition, std::span<const std::string_view> pieces) {
  if (record_) record_->save(partition, pieces);
}

void Destination::mark_finished(std::uint32_t partition, std::span<const WrittenFile> files) {
  if (record_) record_->mark_finished(partition, files);
}

TableWriter Destination::open_part(const std::string& stem, const TableLayout& layout, std::int64_t rows) {
  if (!folder_) bug("a part of an output that is no folder");
  const std::string name = stem + format().extension;
  return {name, std::make_unique<PartSink>(*folder_, name, bytes_written_), format(), layout, rows};
}

TableWriter Destination::open_whole(const TableLayout& layout, std::int64_t rows) {
  if (folder_) bug("a folder as one file");
  if (!file_) file_ = std::make_unique<AtomicFile>(options_.path, file_staging_.get());
  std::unique_ptr<ByteSink> sink = std::make_unique<WholeSink>(*file_, bytes_written_);
  if (!is_stream()) sink = std::make_unique<BackgroundSink>(std::move(sink), background_bytes(layout));
  return {"", std::move(sink), format(), layout, rows};
}

std::string Destination::create_guest_folder() {
  if (is_stream()) return "";
  guest_folder_ = (folder_ ? folder_->staging() : *file_staging_).create_guest_folder();
  if (folder_) folder_->prepare_guest_folder(guest_folder_);
  return guest_folder_;
}

void Destination::adopt_part(const std::string& guest_file, const std::string& name, std::uint64_t bytes) {
  folder_->adopt_part(fs::path(guest_folder_) / guest_file, name);
  bytes_written_ += bytes;
}

void Destination::mark_finished_by_guest(std::uint32_t partition, std::span<const WrittenFile> files,
                                         const std::string& guest_journal) {
  record_->mark_finished(partition, files, fs::path(guest_folder_).filename() / guest_journal);
}

void Destination::publish(std::string_view summary) {
  throw_if_cancelled();
  const trace::Scope publishing(kPublish);
  const Stamp stamp{facts_digest_, bytes_written_, std::string(summary)};
  if (folder_) {
    folder_->publish(options_.overwrite, [&](int marker) {
      stamp.put_on(marker);
      mark_as_own(marker);
    });
  } else {
    if (!file_) bug("a file is published before it is written");
    if (!is_stream()) stamp.put_on(file_->descriptor());
    file_->publish(options_.overwrite ? AtomicFile::Existing::replace : AtomicFile::Existing::refuse);
  }
  discard();
}

void Destination::discard() noexcept {
  if (record_) record_->discard();
}

std::string Destination::resume_hint() const { return record_ ? record_->hint() : ""; }

std::string part_stem(std::uint32_t number) { return text("part-{:05}", number); }

}  // namespace fanfold::table
