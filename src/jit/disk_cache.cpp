#include "jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <llvm-c/blake3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/memory.h"
#include "base/system_text.h"

namespace fanfold::jit {
namespace {

// An entry is this line, the digest of the rest, the key's length, a newline, the key and the bytes.
constexpr std::string_view kFormatLine = "fanfold kernel cache, format 1\n";
constexpr std::size_t kDigestLength = 32;
// An entry's name is its key's digest and the first of these. While it is written, the second and a number.
constexpr std::string_view kEntrySuffix = ".kernel";
constexpr std::string_view kUnfinishedSuffix = ".kernel.unfinished.";
constexpr std::uint64_t kDefaultBytes = 64 * kMiB;

// Whoever can write an entry can run code as this user.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string default_folder() {
  if (const std::string caches = variable("XDG_CACHE_HOME"); caches.starts_with('/'))
    return caches + "/fanfold/kernels";
  // A home that is missing is not made, and under sudo another user's gets no folders that they cannot write to.
  const std::string home = variable("HOME");
  struct stat status{};
  return stat(home.c_str(), &status) == 0 && status.st_uid == geteuid() ? home + "/.cache/fanfold/kernels" : "";
}

Descriptor open_private_folder(const std::string& path) {
  const auto open_folder = [&] { return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); };
  Descriptor folder = open_folder();
  if (!folder) {
    for (std::size_t end = 1; end <= path.size(); ++end) {
      if (end == path.size() || path[end] == '/') mkdir(path.substr(0, end).c_str(), S_IRWXU);
    }
    folder = open_folder();
  }
  struct stat status{};
  return folder && fstat(folder.number(), &status) == 0 && is_private(status) ? std::move(folder) : Descriptor();
}

std::string key_lines(std::string_view key) { return text("{}\n{}", key.size(), key); }

std::uint64_t on_disk(std::uint64_t bytes) {
  constexpr std::uint64_t kBlock = 4 * kKiB;
  return (bytes + kBlock - 1) / kBlock * kBlock;
}

// What follows the digest in one of the cache's own names. Empty for any other name.
std::string_view suffix_of(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kDigestLength ? name.substr(kDigestLength) : "";
}

}  // namespace

std::string digest(std::string_view bytes) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, bytes.data(), bytes.size());
  std::array<std::uint64_t, 2> hash{};
  llvm_blake3_hasher_finalize(&hasher, reinterpret_cast<std::uint8_t*>(hash.data()), sizeof hash);
  return text("{:016x}{:016x}", hash[0], hash[1]);
}

DiskCache::Settings DiskCache::Settings::from_environment() {
  const std::string size = variable("FANFOLD_CACHE_SIZE");
  if (size == "0") return {};
  const std::string folder = variable("FANFOLD_CACHE");
  return {folder.empty() ? default_folder() : folder,
          size.empty() ? kDefaultBytes : parse_size(size, "FANFOLD_CACHE_SIZE")};
}

DiskCache::DiskCache(const Settings& settings)
    : most_bytes_(settings.most_bytes),
      folder_(most_bytes_ == 0 ? Descriptor() : open_private_folder(settings.folder)) {}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!folder_) return std::nullopt;
  const std::string name = digest(key).append(kEntrySuffix);
  // Opening a FIFO would otherwise wait for a writer.
  const Descriptor file(openat(folder_.number(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode) || !is_private(status) ||
      std::cmp_greater(status.st_size, std::min(most_bytes_, kDefaultBytes))) {
    return std::nullopt;
  }
  std::string entry(status.st_size, '\0');
  constexpr std::size_t kHeadLength = kFormatLine.size() + kDigestLength;
  if (read(file.number(), entry.data(), entry.size()) != status.st_size || entry.size() < kHeadLength)
    return std::nullopt;
  const std::string_view body = std::string_view(entry).substr(kHeadLength);
  const std::string expected = key_lines(key);
  if (!entry.starts_with(text("{}{}", kFormatLine, digest(body))) || !body.starts_with(expected)) return std::nullopt;
  futimens(file.number(), nullptr);  // the time of its last use
  return std::string(body.substr(expected.size()));
}

void DiskCache::store(std::string_view key, std::string_view bytes) {
  if (!folder_) return;
  const std::string body = key_lines(key).append(bytes);
  const std::string entry = text("{}{}{}", kFormatLine, digest(body), body);
  const std::uint64_t size = on_disk(entry.size());
  if (size > most_bytes_) return;

  const std::scoped_lock lock(mutex_);
  if (!bytes_held_ || *bytes_held_ + size > most_bytes_) bytes_held_ = tidy(most_bytes_ - size);
  *bytes_held_ += size;

  // There is no sync, because what a power cut leaves fails the digest.
  const std::string stem = digest(key);
  const std::string name = text("{}{}", stem, kEntrySuffix);
  const std::string unfinished = text("{}{}{}", stem, kUnfinishedSuffix, getpid());
  const int folder = folder_.number();
  Descriptor file(openat(folder, unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return;
  if (!file.write(entry) || !file.close() || renameat(folder, unfinished.c_str(), folder, name.c_str()) != 0) {
    unlinkat(folder, unfinished.c_str(), 0);
  }
}

std::uint64_t DiskCache::tidy(std::uint64_t most_bytes) const {
  const int folder = folder_.number();
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC)), closedir);
  if (!listing) return 0;

  struct Entry {
    std::pair<std::time_t, long> last_used;
    std::string name;
    std::uint64_t bytes;
  };
  std::vector<Entry> entries;
  std::uint64_t total = 0;
  // Writing takes a moment, so a file this old was left by a writer that was killed.
  const auto abandoned =
      std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() - std::chrono::minutes(10));
  while (const dirent* item = readdir(listing.get())) {
    const std::string_view suffix = suffix_of(item->d_name);
    struct stat status{};
    if (suffix.empty() || fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (suffix == kEntrySuffix) {
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, item->d_name, on_disk(status.st_size)});
      total += entries.back().bytes;
    } else if (suffix.starts_with(kUnfinishedSuffix) && status.st_mtim.tv_sec < abandoned) {
      unlinkat(folder, item->d_name, 0);
    }
  }
  if (total <= most_bytes) return total;

  // The slack spares the next few stores a listing each.
  const std::uint64_t goal = most_bytes - (most_bytes / 8);
  std::ranges::sort(entries, {}, &Entry::last_used);
  for (auto entry = entries.begin(); total > goal; ++entry) {
    unlinkat(folder, entry->name.c_str(), 0);
    total -= entry->bytes;
  }
  return total;
}

}  // namespace fanfold::jit
