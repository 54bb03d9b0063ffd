#include "jobs/common/rank_destination.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/atomic_folder.h"
#include "jobs/common/agreement.h"
#include "table/write/receiver.h"

namespace fanfold::jobs {
namespace {

using Target = table::OutputFormat::Target;

enum class Note : std::uint64_t { part, finished, abandoned };

std::string journal_name(net::Rank rank) { return text("journal-{}", rank); }

// A name from another rank must not lead out of its folder.
std::string get_name(net::WireReader& reader) {
  const std::filesystem::path name = reader.get_text();
  reader.require(!name.empty() && name.is_relative() && std::ranges::count(name, "..") == 0);
  return name;
}

class GuestSink : public table::ByteSink {
 public:
  GuestSink(Liaison& liaison, const std::string& folder, std::string file, std::string name, const std::string& shown)
      : liaison_(liaison),
        guest_file_(std::move(file)),
        name_(std::move(name)),
        file_(folder + "/" + guest_file_, std::filesystem::path(shown) / name_) {}

  void write(std::string_view bytes) override { file_.write(bytes); }
  void finish(std::uint64_t total_bytes) override {
    file_.close();
    liaison_.send_note(
        net::WireWriter().put(Note::part).put_text(guest_file_).put_text(name_).put(total_bytes).bytes());
  }

 private:
  Liaison& liaison_;
  std::string guest_file_;
  std::string name_;
  PartFile file_;
};

}  // namespace

void OutputOwner::take_note(net::WireReader& note) {
  const auto kind = note.get<Note>();
  note.require(has_guests && destination && kind <= Note::abandoned);
  if (kind == Note::abandoned) {
    is_abandoned = true;
    return;
  }
  const std::string guest_file = get_name(note);
  if (kind == Note::part) {
    note.require(destination->is_folder());
    const std::string name = get_name(note);
    destination->adopt_part(guest_file, name, note.get<std::uint64_t>());
    return;
  }
  const auto partition = note.get<std::uint32_t>();
  std::vector<table::WrittenFile> files;
  while (note.left() > 0) files.push_back({get_name(note), note.get<std::uint64_t>(), note.get<std::uint64_t>()});
  destination->mark_finished_by_guest(partition, files, guest_file);
}

RankDestination::RankDestination(TableRank& rank, const TableJobOptions& options, bool partitioned) : rank_(rank) {
  if (options.receiver.take) {
    receiver_ = &options.receiver;
    choose({.target = receiver_->by_partition ? Target::folder : Target::stream, .format = "arrow"});
    return;
  }
  net::WireWriter writer;
  if (rank.is_root()) {
    own_ = &rank.owner().destination.emplace(
        table::DestinationOptions{options.output, options.format, options.compression, options.overwrite,
                                  options.resume, partitioned, options.spreadsheet_safe});
    writer.put_text(own_->choice().path).put(own_->choice().target).put_text(own_->choice().format);
  }
  const net::Buffer message = rank.all().broadcast(0, writer.bytes());
  net::WireReader reader(net::view_of(message), 0);
  Choice told{std::string(reader.get_text()), reader.get<Target>(), std::string(reader.get_text()), options.compression,
              options.spreadsheet_safe};
  reader.require(told.target == Target::folder || told.target == Target::file || told.target == Target::stream ||
                 told.target == Target::terminal);
  choose(std::move(told));
}

std::optional<std::string> RankDestination::begin(const JobFacts& facts) {
  rank_.require_same(facts);
  if (receiver_ != nullptr) return std::nullopt;
  net::WireWriter writer;
  if (own_ != nullptr) {
    const std::optional<std::string> summary = own_->begin(facts);
    const bool has_guests = !summary && rank_.ranks() > 1;
    writer.put<std::uint8_t>(summary ? 1 : 0).put_text(summary.value_or(""));
    writer.put_text(has_guests ? own_->create_guest_folder() : "");
    rank_.owner().has_guests = has_guests;
    for (const auto& [partition, journal, saved] : own_->kept()) {
      writer.put(partition).put_text(journal).put_array(std::span(saved));
    }
  }
  const net::Buffer message = rank_.all().broadcast(0, writer.bytes());
  net::WireReader reader(net::view_of(message), 0);
  const bool was_published = reader.get<std::uint8_t>() != 0;
  const std::string_view summary = reader.get_text();
  if (was_published) return std::string(summary);
  guest_folder_ = reader.get_text();
  while (reader.left() > 0) {
    kept_.push_back(
        {reader.get<std::uint32_t>(), std::string(reader.get_text()), reader.get_array<table::Journal::Stretch>()});
  }
  if (own_ == nullptr && !is_stream()) move_in_as_guest();
  return std::nullopt;
}

void RankDestination::move_in_as_guest() {
  if (access(guest_folder_.c_str(), F_OK) != 0) {
    fail<JobError>("cannot write `{}`: `{}` of rank 0 is not to be seen here; all ranks need one file system",
                   choice().path, guest_folder_);
  }
  journal_.emplace(guest_folder_ + "/" + journal_name(rank_.rank()), choice().path).create({});
}

std::vector<bool> RankDestination::finished_earlier(std::uint32_t partitions) const {
  std::vector<bool> finished(kept_.empty() ? 0 : partitions);
  for (const table::SavedPartition& kept : kept_) {
    if (kept.partition < partitions) finished[kept.partition] = true;
  }
  return finished;
}

void RankDestination::replay(table::Replay consume) const {
  const auto share =
      shuffle::PartitionRange{0, static_cast<std::uint32_t>(kept_.size())}.share(rank_.rank(), rank_.ranks());
  table::replay(std::span(kept_).subspan(share.first, share.size()), choice().path, consume);
}

void RankDestination::save(std::uint32_t partition, std::span<const std::string_view> pieces) {
  if (own_ != nullptr) own_->save(partition, pieces);
  if (journal_) journal_->save(partition, pieces);
}

void RankDestination::mark_finished(std::uint32_t partition, std::span<const table::WrittenFile> files) {
  if (own_ != nullptr) own_->mark_finished(partition, files);
  if (!journal_) return;
  journal_->mark_finished(partition, {});
  net::WireWriter note;
  note.put(Note::finished).put_text(journal_name(rank_.rank())).put(partition);
  for (const table::WrittenFile& file : files) note.put_text(file.name).put(file.bytes).put(file.checksum);
  rank_.liaison().send_note(note.bytes());
}

table::TableWriter RankDestination::open_part(const std::string& stem, const table::TableLayout& layout,
                                              std::int64_t rows) {
  if (own_ != nullptr) return own_->open_part(stem, layout, rows);
  const std::string name = stem + format().extension;
  auto sink = std::make_unique<GuestSink>(rank_.liaison(), guest_folder_,
                                          text("part-{}-{}", rank_.rank(), parts_opened_++), name, choice().path);
  return {name, std::move(sink), format(), layout, rows};
}

table::TableWriter RankDestination::open_whole(const table::TableLayout& layout, std::int64_t rows,
                                               shuffle::PartitionRange parts) {
  if (receiver_ != nullptr) return table::writer_for(*receiver_, layout.schema, parts.first, parts.end);
  if (own_ == nullptr) bug("a single file is written by another rank than the first");
  return own_->open_whole(layout, rows);
}

void RankDestination::forgo_resuming() {
  if (own_ != nullptr) rank_.owner().is_abandoned = true;
}

void RankDestination::abandon() {
  if (own_ != nullptr || receiver_ != nullptr) return forgo_resuming();
  rank_.liaison().send_note(net::WireWriter().put(Note::abandoned).bytes());
  rank_.liaison().flush();
}

void RankDestination::publish(std::string_view summary) {
  // Rank 0 syncs the parts, but cannot reach what another host still has in its cache.
  if (own_ == nullptr && parts_opened_ > 0 && rank_.spans_hosts()) {
    const Descriptor folder(::open(guest_folder_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!folder || syncfs(folder.number()) != 0) cannot_write<JobError>(choice().path);
  }
  // NFS would keep an open file, and so its folder.
  journal_.reset();
  rank_.liaison().flush();
  rank_.all().barrier();
  rank_.throw_if_stopped();
  if (own_ != nullptr) own_->publish(summary);
}

std::uint64_t RankDestination::bytes_written() const {
  return sum_of(rank_.all(), own_ != nullptr ? static_cast<std::int64_t>(own_->bytes_written()) : 0);
}

}  // namespace fanfold::jobs
