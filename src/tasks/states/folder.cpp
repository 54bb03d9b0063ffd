#include "tasks/states/folder.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>

#include "base/memory.h"

namespace fanfold::tasks {
namespace {

constexpr std::array<char, 8> kMagic{'f', 'a', 'n', 's', 't', 'a', 't', 'e'};
constexpr std::uint64_t kVersion = 1;
constexpr std::string_view kPrefix = "state-";
// Small enough to stay in the processor's cache between the checksum and the copy. It is part of the format.
constexpr std::size_t kBlockBytes = 256 * kKiB;

// A file is this, the state, and a checksum of both: XXH3 of each block in turn, seeded with the sum so far.
struct Header {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::uint64_t job;
  StateId id;
  std::uint64_t bytes;
};
using Checksum = std::uint64_t;

template <class T>
std::span<char> bytes_of(T& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

Checksum add(Checksum sum, std::span<const char> block) {
  return XXH3_64bits_withSeed(block.data(), block.size(), sum);
}

class StateReader {
 public:
  StateReader(const std::string& folder, std::uint64_t job, StateId id)
      : id_(id), path_(state_path(folder, id)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!file_ || fstat(file_.number(), &status) != 0) refuse(std::generic_category().message(errno));
    read(bytes_of(header_));
    if (header_.magic != kMagic) refuse("it is not a state file");
    if (header_.version != kVersion) {
      refuse(text("its format is version {}, and this fanfold reads version {}", header_.version, kVersion));
    }
    if (header_.job != job) refuse("another job wrote it");
    if (header_.id != id) refuse("it holds " + describe(header_.id));
    if (header_.bytes != left_of(status.st_size, sizeof(Header) + sizeof(Checksum))) {
      refuse("it is damaged: its length is wrong");
    }
  }

  [[nodiscard]] std::size_t bytes() const { return header_.bytes; }

  void read_blocks(FunctionRef<char*(std::size_t offset)> place_of) {
    Checksum sum = add(0, bytes_of(header_));
    for (std::size_t offset = 0; offset < bytes(); offset += kBlockBytes) {
      const std::span block(place_of(offset), std::min(kBlockBytes, bytes() - offset));
      read(block);
      sum = add(sum, block);
    }
    Checksum stored = 0;
    read(bytes_of(stored));
    if (stored != sum) refuse("it is damaged: its checksum is wrong");
  }

 private:
  void read(std::span<char> into) const {
    while (!into.empty()) {
      const ssize_t count = ::read(file_.number(), into.data(), into.size());
      if (count == 0) refuse("it is damaged: it ends early");
      if (count < 0 && errno != EINTR) refuse(std::generic_category().message(errno));
      if (count > 0) into = into.subspan(count);
    }
  }
  [[noreturn]] void refuse(std::string_view why) const {
    fail<JobError>("cannot read {} from `{}`: {}", describe(id_), path_, why);
  }

  StateId id_;
  std::string path_;
  Descriptor file_;
  Header header_{};
};

// Process ids would not do, since the runners are on many machines.
std::uint64_t draft_number() {
  thread_local std::mt19937_64 numbers = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64(seed);
  }();
  return numbers();
}

// Of "state-CYCLE-BATCH", or of its draft "state-CYCLE-BATCH.NUMBER.tmp".
std::optional<std::int64_t> cycle_in(std::string_view name) {
  const auto skip = [&](std::string_view mark, auto& number) {
    if (!name.starts_with(mark)) return false;
    const auto [end, error] = std::from_chars(name.data() + mark.size(), name.data() + name.size(), number);
    name.remove_prefix(end - name.data());
    return error == std::errc();
  };
  StateId id;
  std::uint64_t draft = 0;
  const bool is_state =
      skip(kPrefix, id.cycle) && skip("-", id.batch) && (name.empty() || (skip(".", draft) && name == ".tmp"));
  return is_state ? std::optional(id.cycle) : std::nullopt;
}

}  // namespace

std::string describe(StateId id) { return text("the states of batch {} after cycle {}", id.batch, id.cycle); }

std::string state_path(const std::string& folder, StateId id) {
  return text("{}/{}{}-{}", folder, kPrefix, id.cycle, id.batch);
}

UnpublishedState::UnpublishedState(const std::string& folder, std::uint64_t job, StateId id, std::string_view bytes,
                                   bool syncs)
    : path_(state_path(folder, id)), draft_path_(text("{}.{}.tmp", path_, draft_number())), syncs_(syncs) {
  constexpr mode_t kNewFileMode = 0666;
  file_ = Descriptor(open(draft_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode));
  if (!file_) cannot_write<JobError>(path_);
  Checksum sum = 0;
  const auto write = [&](std::span<const char> block) {
    const std::string_view view(block.data(), block.size());
    if (!(syncs ? file_.write_behind(view) : file_.write(view))) {
      const int cause = errno;
      unlink(draft_path_.c_str());
      cannot_write<JobError>(path_, cause);
    }
    sum = add(sum, block);
  };
  Header header{kMagic, kVersion, job, id, bytes.size()};
  write(bytes_of(header));
  for (std::size_t offset = 0; offset < bytes.size(); offset += kBlockBytes) write(bytes.substr(offset, kBlockBytes));
  write(bytes_of(sum));
  // The disk starts on it now, so that the sync of one file of a group leaves the others little to wait for.
  if (syncs) sync_file_range(file_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

UnpublishedState::~UnpublishedState() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
}

void UnpublishedState::publish() {
  if ((syncs_ && !file_.sync()) || !file_.close()) cannot_write<JobError>(path_);
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) cannot_write<JobError>(path_);
  draft_path_.clear();
}

net::Buffer read_state(const std::string& folder, std::uint64_t job, StateId id,
                       FunctionRef<net::Buffer(std::size_t bytes)> allocate) {
  const auto read = [&] {
    StateReader reader(folder, job, id);
    net::Buffer state = allocate(reader.bytes());
    reader.read_blocks([&](std::size_t offset) { return state.data() + offset; });
    return state;
  };
  try {
    return read();
  } catch (const JobError&) {
    // On a network file system a read fails if a slow runner replaces the file meanwhile, with the same bytes.
    return read();
  }
}

void verify_states(const std::string& folder, std::uint64_t job, std::int64_t cycle, std::int64_t batches) {
  net::Buffer block(kBlockBytes);
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    StateReader(folder, job, {cycle, batch}).read_blocks([&](std::size_t /*offset*/) { return block.data(); });
  }
}

void remove_states_before(const std::string& folder, std::int64_t cycle, bool syncs) {
  namespace fs = std::filesystem;
  std::vector<fs::path> old;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator(); next.increment(error)) {
    if (cycle_in(next->path().filename().native()).value_or(cycle) < cycle) old.push_back(next->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail<JobError>("cannot list `{}`: {}", folder, error.message());
  }
  if (old.empty()) return;
  // After a power cut the newer states' names must be there, if the older ones are not.
  const Descriptor names(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!names || (syncs && !names.sync())) cannot_write<JobError>(folder);
  for (const fs::path& path : old) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) continue;
    fail<JobError>("cannot remove `{}`: {}", path.native(), std::generic_category().message(errno));
  }
}

}  // namespace fanfold::tasks
