#include "table/write/journal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstring>

#include "base/restart.h"
#include "table/write/checksum.h"

namespace fanfold::table {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie in memory");

constexpr std::string_view kMagic = "fanfold journal\n";
constexpr std::uint64_t kVersion = 1;
constexpr std::uint64_t kPreambleBytes = kMagic.size() + sizeof(kVersion);

void put(std::string& out, std::uint64_t number) { out.append(reinterpret_cast<const char*>(&number), sizeof(number)); }

void put(std::string& out, std::string_view bytes) {
  put(out, bytes.size());
  out += bytes;
}

// Both take from the front of `in`, and no more than is there.
std::uint64_t take_number(std::string_view& in) {
  std::uint64_t number = 0;
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&number), sizeof(number)));
  return number;
}

std::string take_text(std::string_view& in) {
  const std::uint64_t size = take_number(in);
  std::string taken(in.substr(0, size));
  in.remove_prefix(taken.size());
  return taken;
}

std::string encode_facts(const JobFacts& facts) {
  std::string out;
  for (const JobFact& fact : facts) {
    put(out, fact.name);
    put(out, fact.value);
  }
  return out;
}

JobFacts decode_facts(std::string_view in) {
  JobFacts facts;
  while (!in.empty()) facts.push_back({take_text(in), take_text(in)});
  return facts;
}

std::vector<WrittenFile> decode_files(std::string_view in) {
  std::vector<WrittenFile> files;
  while (!in.empty()) files.push_back({take_text(in), take_number(in), take_number(in)});
  return files;
}

Journal::Partition decode_elsewhere(std::string_view in) {
  std::string saved_in = take_text(in);
  return {.files = decode_files(in), .saved_in = std::move(saved_in)};
}

}  // namespace

struct Journal::EntryHeader {
  Kind kind;
  std::uint32_t partition;
  std::uint64_t bytes;
  std::uint64_t checksum;  // of the fields above, and then the content

  [[nodiscard]] std::string_view whole() const { return {reinterpret_cast<const char*>(this), sizeof(*this)}; }
  [[nodiscard]] std::string_view checked_part() const { return whole().substr(0, offsetof(EntryHeader, checksum)); }
};

Journal::Journal(std::string path, std::string shown) : path_(std::move(path)), shown_(std::move(shown)) {}

Journal::History Journal::open() {
  file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  if (!file_ && errno == ENOENT) return {};
  struct stat found{};
  if (!file_ || fstat(file_.number(), &found) != 0) cannot_write<InputError>(shown_);
  const auto file_bytes = static_cast<std::uint64_t>(found.st_size);
  if (file_bytes < kPreambleBytes) return {};
  const std::string preamble = read({0, kPreambleBytes});
  if (!preamble.starts_with(kMagic)) return {};
  std::string_view rest = std::string_view(preamble).substr(kMagic.size());
  if (const std::uint64_t version = take_number(rest); version > kVersion) {
    fail<InputError>(
        "cannot resume `{}`: a newer fanfold left its record, in format {}; use that one, or leave out --resume to "
        "start again",
        shown_, version);
  }

  History history;
  std::map<std::uint32_t, std::vector<Stretch>> unfinished;
  EntryHeader header{Kind::facts};
  for (end_ = kPreambleBytes; read_intact_header(file_bytes, header); end_ += sizeof(header) + header.bytes) {
    const Stretch content{end_ + sizeof(header), header.bytes};
    switch (header.kind) {
      case Kind::facts: history.facts = decode_facts(read(content)); break;
      case Kind::attempt: unfinished.clear(); break;
      case Kind::saved: unfinished[header.partition].push_back(content); break;
      case Kind::finished:
        history.finished[header.partition] = {std::move(unfinished[header.partition]), decode_files(read(content))};
        unfinished.erase(header.partition);
        break;
      case Kind::finished_elsewhere: history.finished[header.partition] = decode_elsewhere(read(content)); break;
    }
  }
  return history;
}

bool Journal::read_intact_header(std::uint64_t file_bytes, EntryHeader& header) const {
  if (file_bytes - end_ < sizeof(header)) return false;
  std::memcpy(&header, read({end_, sizeof(header)}).data(), sizeof(header));
  Checksum checksum;
  checksum.add(header.checked_part());
  return header.bytes <= file_bytes - end_ - sizeof(header) &&
         checksum.add_from(file_.number(), end_ + sizeof(header), header.bytes) && checksum.value() == header.checksum;
}

void Journal::start_attempt() {
  if (ftruncate(file_.number(), static_cast<off_t>(end_)) != 0) cannot_write<JobError>(shown_);
  append(Kind::attempt, 0, {});
}

void Journal::create(const JobFacts& facts) {
  file_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  mark_as_own(file_.number());
  std::string preamble(kMagic);
  put(preamble, kVersion);
  if (!file_ || !file_.write(preamble)) cannot_write<JobError>(shown_);
  end_ = kPreambleBytes;
  const std::string content = encode_facts(facts);
  append(Kind::facts, 0, {{content}});
}

void Journal::open_to_read() {
  file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file_) fail<JobError>("cannot resume `{}`: `{}`: {}", shown_, path_, std::generic_category().message(errno));
}

void Journal::save(std::uint32_t partition, std::span<const std::string_view> pieces) {
  append(Kind::saved, partition, pieces);
}

void Journal::mark_finished(std::uint32_t partition, std::span<const WrittenFile> files, std::string_view saved_in) {
  std::string content;
  if (!saved_in.empty()) put(content, saved_in);
  for (const WrittenFile& file : files) {
    put(content, file.name);
    put(content, file.bytes);
    put(content, file.checksum);
  }
  append(saved_in.empty() ? Kind::finished : Kind::finished_elsewhere, partition, {{content}});
}

void Journal::append(Kind kind, std::uint32_t partition, std::span<const std::string_view> pieces) {
  constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
  EntryHeader header{kind, partition, 0, 0};
  for (const std::string_view piece : pieces) header.bytes += piece.size();
  Checksum checksum;
  checksum.add(header.checked_part());
  for (const std::string_view piece : pieces) checksum.add(piece);
  header.checksum = checksum.value();

  std::string buffer(header.whole());
  const std::scoped_lock lock(mutex_);
  // An entry that failed half-way is written over.
  bool written = lseek(file_.number(), static_cast<off_t>(end_), SEEK_SET) >= 0;
  for (const std::string_view piece : pieces) {
    if (buffer.size() + piece.size() <= kBufferBytes) {
      buffer += piece;
    } else {
      written = written && file_.write(buffer) && file_.write(piece);
      buffer.clear();
    }
  }
  if (!written || !file_.write(buffer)) cannot_write<JobError>(shown_);
  end_ += sizeof(header) + header.bytes;
}

std::string Journal::read(Stretch stretch) const {
  if (struct stat found{}; fstat(file_.number(), &found) != 0 || std::cmp_greater(stretch.bytes, found.st_size)) {
    fail<JobError>("cannot resume `{}`: `{}` has been cut short", shown_, path_);
  }
  std::string bytes(stretch.bytes, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(file_.number(), &bytes[done], bytes.size() - done, static_cast<off_t>(stretch.offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) {
      fail<JobError>("cannot resume `{}`: {}", shown_, std::generic_category().message(count < 0 ? errno : EIO));
    }
    done += count;
  }
  return bytes;
}

void Journal::remove() noexcept {
  file_ = {};
  unlink(path_.c_str());
}

void replay(std::span<const SavedPartition> partitions, const std::string& shown, Replay consume) {
  for (const auto& [partition, path, saved] : partitions) {
    Journal journal(path, shown);
    journal.open_to_read();
    for (const Journal::Stretch stretch : saved) consume(partition, journal.read(stretch));
  }
}

std::uint64_t digest_of(const JobFacts& facts) {
  Checksum checksum;
  checksum.add(encode_facts(facts));
  return checksum.value();
}

}  // namespace fanfold::table
