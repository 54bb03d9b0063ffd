#include "table/write/resume_record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "base/counted.h"
#include "base/parallel.h"
#include "base/restart.h"
#include "table/write/checksum.h"

namespace fanfold::table {
namespace {

constexpr const char* kJournalName = "journal";

bool is_intact(const std::string& path, const WrittenFile& written) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat found{};
  Checksum checksum;
  return file && fstat(file.number(), &found) == 0 && std::cmp_equal(found.st_size, written.bytes) &&
         checksum.add_from(file.number(), 0, written.bytes) && checksum.value() == written.checksum;
}

// Whether all that the record names lies within the staging folder.
bool stays_inside(const Journal::Partition& record) {
  const auto is_inside = [](const std::string& name) {
    return name.find('\0') == std::string::npos && std::ranges::count(std::filesystem::path(name), "..") == 0;
  };
  return is_inside(record.saved_in) && std::ranges::all_of(record.files, is_inside, &WrittenFile::name);
}

}  // namespace

std::string first_change(const JobFacts& before, const JobFacts& now) {
  constexpr std::size_t kLongestShown = 60;
  const auto [old_fact, new_fact] = std::ranges::mismatch(before, now);
  const auto lacks = [](const JobFacts& facts, const JobFact& fact) {
    return std::ranges::find(facts, fact.name, &JobFact::name) == facts.end();
  };
  if (old_fact == before.end() && new_fact == now.end()) return "";
  if (new_fact == now.end() || (old_fact != before.end() && lacks(now, *old_fact))) {
    return text("{} is no longer part of the job", old_fact->name);
  }
  if (old_fact == before.end() || lacks(before, *new_fact)) return text("{} is new", new_fact->name);
  if (old_fact->name != new_fact->name) return text("{} now comes before {}", new_fact->name, old_fact->name);
  const auto is_brief = [](const std::string& value) {
    return value.size() <= kLongestShown && std::ranges::none_of(value, [](unsigned char byte) { return byte < ' '; });
  };
  if (!is_brief(old_fact->value) || !is_brief(new_fact->value)) return text("{} has changed", new_fact->name);
  const auto shown = [](const std::string& value) { return value.empty() ? "nothing" : text("`{}`", value); };
  return text("{} has changed from {} to {}", new_fact->name, shown(old_fact->value), shown(new_fact->value));
}

ResumeRecord::ResumeRecord(StagingFolder& staging, AtomicFolder* folder, std::string shown)
    : staging_(staging),
      folder_(folder),
      shown_(std::move(shown)),
      journal_(staging.path() + "/" + kJournalName, shown_) {}

ResumeRecord::~ResumeRecord() {
  if (finished_count_ == 0) discard();
}

void ResumeRecord::begin(JobFacts facts, bool resume) {
  const bool reads_journal = resume || may_be_from_earlier_run(staging_.path() + "/" + kJournalName);
  Journal::History history = reads_journal && staging_.exists() ? journal_.open() : Journal::History();
  if (const std::string change = first_change(history.facts, facts); !history.finished.empty() && !change.empty()) {
    if (resume) fail<InputError>("cannot resume `{}`: {}; leave out --resume to start again", shown_, change);
    history = {};
  }
  facts_ = std::move(facts);
  kept_ = std::move(history.finished);
  std::erase_if(kept_, [](const auto& entry) { return !stays_inside(entry.second); });
  find_what_guests_saved();
  if (folder_ != nullptr) drop_damaged_partitions();
  finished_count_ = std::ssize(kept_);
  has_begun_ = true;
  if (kept_.empty()) {
    discard();
    return;
  }
  journal_.start_attempt();
  has_journal_ = true;
}

// A partition whose rank's journal lacks it is done again.
void ResumeRecord::find_what_guests_saved() {
  std::map<std::string, Journal::History> guests;
  for (auto at = kept_.begin(); at != kept_.end();) {
    auto& [partition, record] = *at++;
    if (record.saved_in.empty()) continue;
    const auto [guest, is_new] = guests.try_emplace(record.saved_in);
    if (is_new) guest->second = Journal(staging_.path() + "/" + record.saved_in, shown_).open();
    if (const auto found = guest->second.finished.extract(partition)) {
      record.saved = std::move(found.mapped().saved);
    } else {
      kept_.erase(std::prev(at));
    }
  }
}

void ResumeRecord::drop_damaged_partitions() {
  if (kept_.empty()) return;
  std::vector<std::uint32_t> partitions;
  for (const auto& [partition, record] : kept_) partitions.push_back(partition);
  std::vector<char> is_whole(partitions.size());
  parallel_for(std::ssize(partitions), [&](std::int64_t at) {
    is_whole[at] = static_cast<char>(std::ranges::all_of(kept_.at(partitions[at]).files, [&](const WrittenFile& file) {
      return is_intact(folder_->staged_path(file.name), file);
    }));
  });
  std::unordered_set<std::string_view> names;
  for (std::size_t at = 0; at < partitions.size(); ++at) {
    if (is_whole[at] == 0) {
      kept_.erase(partitions[at]);
      continue;
    }
    for (const WrittenFile& file : kept_.at(partitions[at]).files) names.insert(file.name);
  }
  folder_->keep_only([&](const std::string& name) { return names.contains(name); });
}

std::vector<SavedPartition> ResumeRecord::kept() const {
  std::vector<SavedPartition> kept;
  for (const auto& [partition, record] : kept_) {
    const std::string path = staging_.path() + "/" + (record.saved_in.empty() ? kJournalName : record.saved_in);
    kept.push_back({partition, std::filesystem::absolute(path), record.saved});
  }
  return kept;
}

std::uint64_t ResumeRecord::kept_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [partition, record] : kept_) {
    for (const WrittenFile& file : record.files) bytes += file.bytes;
  }
  return bytes;
}

Journal& ResumeRecord::open_journal() {
  const std::scoped_lock lock(mutex_);
  if (!has_journal_) {
    if (!has_begun_) bug("a partition is recorded before begin()");
    staging_.create();
    journal_.create(facts_);
    has_journal_ = true;
  }
  return journal_;
}

void ResumeRecord::save(std::uint32_t partition, std::span<const std::string_view> pieces) {
  open_journal().save(partition, pieces);
}

void ResumeRecord::mark_finished(std::uint32_t partition, std::span<const WrittenFile> files,
                                 const std::string& saved_in) {
  open_journal().mark_finished(partition, files, saved_in);
  ++finished_count_;
}

void ResumeRecord::discard() noexcept {
  if (!has_begun_ || !staging_.exists()) return;
  journal_.remove();
  has_journal_ = false;
  finished_count_ = 0;
  if (folder_ != nullptr) {
    folder_->remove_staging();
  } else {
    staging_.remove();
  }
}

std::string ResumeRecord::hint() const {
  if (finished_count_ == 0) return "";
  std::error_code ignored;
  const std::string nearby = std::filesystem::proximate(staging_.path(), ignored);
  return text("{} {} kept in `{}`; pass --resume to go on", counted(finished_count_, "finished partition"),
              finished_count_ == 1 ? "is" : "are",
              nearby.empty() || nearby.starts_with("../") ? staging_.path() : nearby);
}

}  // namespace fanfold::table
