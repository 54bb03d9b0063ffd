#include "trace/read/stored_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/utf8.h"
#include "trace/record/system.h"

namespace fanfold::trace {
namespace {

using format::kChunkBytes;
using format::kHeaderBytes;
using format::Record;

// Long enough for a network file system to pass on a page that was written through a mapping.
constexpr double kSecondsUntilDead = 60;

template <std::size_t Size>
std::string text_of(const std::array<char, Size>& field) {
  return valid_text({field.data(), strnlen(field.data(), Size)});
}

bool has_lock(int descriptor) {
  struct flock whole{};
  whole.l_type = F_RDLCK;
  return fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

std::uint64_t chunks_in(std::uint64_t bytes) {
  return (std::max(bytes, kHeaderBytes) - kHeaderBytes + kChunkBytes - 1) / kChunkBytes;
}

}  // namespace

StoredFile::StoredFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  process_.file = valid_text(path);
  if (!file_) fail<InputError>("cannot read `{}`: {}", process_.file, std::generic_category().message(errno));
  // Asked first: a process that ends in between then shows in the header, and is not taken for dead.
  const bool is_locked = has_lock(file_.number());
  format::Header header{};
  const std::size_t bytes = read_at(0, &header, sizeof header);
  if (is_locked && header.spare.check == 0) fail<InputError>("`{}` is still being made", process_.file);
  choose_identity(header, bytes);
  process_.role = text_of(identity_.role);
  process_.host = text_of(identity_.host);
  process_.rank = identity_.rank;
  process_.restart = identity_.restart;
  process_.pid = identity_.pid;
  read_gauges(header.gauges, is_locked);
}

void StoredFile::choose_identity(const format::Header& header, std::size_t bytes) {
  const auto is_sound = [](const format::Identity& copy) {
    return copy.magic == format::kMagic && copy.version == format::kVersion && copy.check == copy.expected_check();
  };
  identity_ = is_sound(header.identity) ? header.identity : header.spare;
  if (is_sound(identity_)) {
    if (!is_sound(header.identity)) warn("has a damaged header, whose spare copy is used");
    return;
  }
  if (bytes == 0) fail<InputError>("`{}` is empty", process_.file);
  if (header.identity.magic != format::kMagic) fail<InputError>("`{}` is not a trace file", process_.file);
  if (header.identity.version > format::kVersion) {
    fail<InputError>(
        "`{}` is in version {} of the trace format, and this fanfold reads up to version {}; use a newer one",
        process_.file, header.identity.version, format::kVersion);
  }
  fail<InputError>("`{}` has a header that is damaged or cut short", process_.file);
}

void StoredFile::read_gauges(const format::Gauges& gauges, bool is_locked) {
  bool is_damaged = !format::value_of(gauges.synced);
  const auto value = [&](format::Gauge gauge, std::int64_t otherwise) {
    is_damaged |= !format::value_of(gauge);
    return format::value_of(gauge).value_or(otherwise);
  };
  constexpr std::int64_t kMostMicroseconds = std::int64_t{1} << 50;
  alive_ = std::clamp<std::int64_t>(value(gauges.alive, 0), 0, kMostMicroseconds) * 1000;
  process_.clock_offset = value(gauges.clock_offset, 0);
  process_.dropped = std::max<std::int64_t>(value(gauges.unplaced, 0), 0);
  if (const std::int64_t status = value(gauges.exit_status, format::kNotEnded); status != format::kNotEnded) {
    process_.exit_status = static_cast<int>(status);
  } else {
    process_.state = is_locked || seems_alive() ? Process::State::running : Process::State::died;
  }

  chunks_ = chunks_now();
  const std::uint64_t handed_out = std::max<std::int64_t>(value(gauges.chunks, 0), 0);
  if (size() < kHeaderBytes || (size() - kHeaderBytes) / kChunkBytes < handed_out) {
    warn(text("is cut short, at {} bytes; its later events are missing", size()));
  }
  // Events in chunks that come later would seem to follow a gap, after a chunk that was read before it was full.
  if (is_locked && !is_damaged) chunks_ = std::min(chunks_, handed_out);
  if (is_damaged) warn("has a damaged header; how and when its process ended may be wrong");
}

bool StoredFile::seems_alive() const {
  const std::string boot = text_of(identity_.boot);
  if (identity_.is_locked != 0 && !boot.empty() && boot == boot_id()) return false;
  const double silence = static_cast<double>(now(CLOCK_REALTIME) - alive_) - static_cast<double>(identity_.began);
  return std::abs(silence) < kSecondsUntilDead * kSecond;
}

std::uint64_t StoredFile::size() const {
  struct stat status{};
  return fstat(file_.number(), &status) == 0 ? status.st_size : 0;
}

std::uint64_t StoredFile::chunks_now() const { return chunks_in(size()); }

std::size_t StoredFile::read_at(std::uint64_t offset, void* to, std::size_t bytes) const {
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = pread(file_.number(), static_cast<char*>(to) + done, bytes - done, offset + done);
    if (got == 0) break;
    if (got > 0) done += got;
    if (got < 0 && errno != EINTR) {
      fail<InputError>("cannot read `{}`: {}", process_.file, std::generic_category().message(errno));
    }
  }
  return done;
}

std::vector<Record> StoredFile::copy_chunk(std::uint64_t index) const {
  std::vector<Record> records(format::kChunkRecords);
  const std::size_t bytes =
      read_at(kHeaderBytes + index * kChunkBytes, records.data(), records.size() * sizeof(Record));
  records.resize(bytes / sizeof(Record));
  return records;
}

bool StoredFile::read(std::uint64_t index, format::Kind kind, StoredChunk& chunk) {
  const auto is_head = [](const Record& record) {
    return (record.kind() == format::Kind::event_chunk || record.kind() == format::Kind::name_chunk) &&
           format::is_sound(record, format::salt(0), 0);
  };
  // Names are read after events, which have already looked for damage.
  if (kind == format::Kind::name_chunk) {
    Record head{};
    read_at(kHeaderBytes + index * kChunkBytes, &head, sizeof head);
    if (head.kind() != kind || !is_head(head)) return false;
  }
  std::vector<Record>& records = chunk.records = copy_chunk(index);
  if (process_.state == Process::State::running) {
    // A copy may catch a record half written or a chunk half recycled. What a second copy repeats was not changing.
    records.erase(std::ranges::mismatch(records, copy_chunk(index)).in1, records.end());
  }
  if (records.empty() || records[0].seal == format::kClearing) return false;
  if (!is_head(records[0])) {
    const bool is_used = std::ranges::any_of(records, [](const Record& record) { return record.seal != 0; });
    if (is_used) ++damaged_chunks_;
    return false;
  }
  while (records.back().seal == 0) records.pop_back();
  chunk.ticket = records[0].first;
  chunk.writer = records[0].second;
  return records[0].kind() == kind;
}

void StoredFile::warn(const std::string& trouble) { warnings_.push_back(text("`{}` {}", process_.file, trouble)); }

std::vector<std::string> StoredFile::warnings() const {
  std::vector<std::string> all = warnings_;
  for (const auto& [count, part] : {std::pair(damaged_chunks_, "chunk"), std::pair(damaged_records_, "record")}) {
    if (count == 0) continue;
    all.push_back(text("`{}` has {} damaged {}{} left out", process_.file, count, part,
                       count == 1 ? ", which is" : "s, which are"));
  }
  return all;
}

}  // namespace fanfold::trace
