#include "base/staging_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <vector>

namespace fanfold {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockName = "/lock";
constexpr std::string_view kGuestPrefix = "ranks-";

// FNV-1a, which unlike std::hash is the same in every build.
std::uint32_t hash_name(std::string_view name) {
  std::uint32_t hash = 2'166'136'261;
  for (const unsigned char byte : name) hash = (hash ^ byte) * 16'777'619;
  return hash;
}

std::string hidden_name(const std::string& name) {
  constexpr std::size_t kLongest = 200;
  return text(".{}.partial", name.size() <= kLongest ? name : text("{:08x}", hash_name(name)));
}

}  // namespace

StagingFolder::StagingFolder(const std::string& output, Place place, std::string shown) : shown_(std::move(shown)) {
  const fs::path whole = output;
  const fs::path folder = place == Place::inside ? whole : whole.parent_path();
  path_ = folder / hidden_name(place == Place::inside ? "fanfold" : whole.filename().string());
  announce(folder.empty() ? "." : folder);
  struct stat found{};
  if (lstat(path_.c_str(), &found) != 0) return;
  if (!S_ISDIR(found.st_mode)) fail<InputError>("cannot write `{}`: `{}` is in the way", shown_, path_);
  if (!lock() && errno != ENOENT) cannot_write<InputError>(shown_);
}

// Until the folder exists there is nothing of ours to lock, so jobs on one machine find each other by a lock on a byte
// of the folder above it. A folder takes only shared locks, but one can ask who else holds them.
void StagingFolder::announce(const std::string& folder) {
  announcement_ = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const off_t byte = hash_name(fs::path(path_).filename().string());
  struct flock range{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  if (!announcement_ || fcntl(announcement_.number(), F_OFD_SETLK, &range) != 0) return;
  range.l_type = F_WRLCK;
  if (fcntl(announcement_.number(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK) taken();
}

bool StagingFolder::lock() {
  Descriptor file(open((path_ + kLockName).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return false;
  // Some cluster file systems have no locks at all, and must still be usable.
  if (flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) taken();
  // Its last holder may have removed it since we opened it.
  if (struct stat found{}; fstat(file.number(), &found) == 0 && found.st_nlink == 0) taken();
  lock_ = std::move(file);
  return true;
}

void StagingFolder::taken() const { fail<InputError>("another job is writing `{}`", shown_); }

void StagingFolder::create() {
  const std::scoped_lock guard(mutex_);
  if (exists()) return;
  if (mkdir(path_.c_str(), S_IRWXU) != 0) {
    if (errno == EEXIST) taken();
    cannot_write<JobError>(shown_);
  }
  if (lock()) return;
  const int cause = errno;
  rmdir(path_.c_str());
  cannot_write<JobError>(shown_, cause);
}

std::string StagingFolder::create_guest_folder() {
  create();
  std::random_device entropy;
  const std::string folder = text("{}/{}{:08x}{:08x}", path_, kGuestPrefix, entropy(), entropy());
  if (mkdir(folder.c_str(), S_IRWXU) != 0) cannot_write<JobError>(shown_);
  return fs::absolute(folder);
}

// Each is renamed first, so that a rank which is still running can add nothing to it.
void StagingFolder::remove_guest_folders() const {
  std::vector<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator at(path_, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (at->path().filename().native().starts_with(kGuestPrefix)) folders.push_back(at->path());
  }
  for (const fs::path& folder : folders) {
    const fs::path closed = fs::path(folder).replace_extension("closed");
    fs::rename(folder, closed, error);
    fs::remove_all(error ? folder : closed, error);
  }
}

void StagingFolder::remove() noexcept {
  if (!exists()) return;
  remove_guest_folders();
  unlink(file_path().c_str());
  unlink((path_ + kLockName).c_str());
  // NFS keeps an open file under another name, which would keep the folder too.
  lock_ = {};
  rmdir(path_.c_str());
}

}  // namespace fanfold
