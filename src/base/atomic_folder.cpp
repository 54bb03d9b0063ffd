#include "base/atomic_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <vector>

#include "base/atomic_file.h"
#include "base/memory.h"

namespace fanfold {
namespace {

namespace fs = std::filesystem;
using Place = StagingFolder::Place;

constexpr std::string_view kMarker = "_SUCCESS";
constexpr mode_t kNewFileMode = 0666;
constexpr mode_t kNewFolderMode = 0777;

struct Entry {
  std::string name;
  bool is_folder;  // and no link to one

  [[nodiscard]] bool is_hidden() const { return name.starts_with('.'); }
};

// None if there is no such folder.
std::vector<Entry> entries_of(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    entries.push_back({at->path().filename(), !at->is_symlink(ignored) && at->is_directory(ignored)});
  }
  if (error && error.value() != ENOENT) cannot_write<InputError>(folder, error.value());
  return entries;
}

// Visits what is not hidden, by its path within `root`, and a folder after its contents.
void walk(const fs::path& root, FunctionRef<void(const Entry&)> visit, const std::string& below = "") {
  for (const Entry& entry : entries_of(root / below)) {
    if (entry.is_hidden()) continue;
    if (entry.is_folder) walk(root, visit, below + entry.name + "/");
    visit({below + entry.name, entry.is_folder});
  }
}

bool is_part_name(std::string_view name) {
  constexpr std::string_view kPrefix = "part-";
  if (!name.starts_with(kPrefix)) return false;
  name.remove_prefix(kPrefix.size());
  return name.starts_with("null.") || name.find_first_of("0123456789") == 0;
}

// Whether it holds an earlier output. Throws InputError if it holds anything else.
bool holds_output(const fs::path& root, const std::string& shown, const std::string& below = "") {
  bool any = false;
  for (const Entry& entry : entries_of(root / below)) {
    if (entry.is_hidden()) continue;
    const bool is_ours =
        entry.is_folder ? entry.name.find('=') != std::string::npos : entry.name == kMarker || is_part_name(entry.name);
    if (!is_ours) {
      fail<InputError>("`{}` holds `{}`, which is not part of an earlier output; choose another folder", shown,
                       below + entry.name);
    }
    if (entry.is_folder) holds_output(root, shown, below + entry.name + "/");
    any = true;
  }
  return any;
}

// Removes a folder, but moves its hidden files to the same places in `heir`.
void dissolve(const fs::path& folder, const fs::path& heir) {
  std::error_code ignored;
  for (const Entry& entry : entries_of(folder)) {
    if (entry.is_hidden()) {
      fs::create_directories(heir, ignored);
      fs::rename(folder / entry.name, heir / entry.name, ignored);
    } else if (entry.is_folder) {
      dissolve(folder / entry.name, heir / entry.name);
    } else {
      unlink((folder / entry.name).c_str());
    }
  }
  rmdir(folder.c_str());
}

std::string follow_links(const std::string& given) {
  constexpr int kMostLinks = 40;
  if (given.find('\0') != std::string::npos) fail<InputError>("`{}` is not a folder name", given);
  fs::path path = given;
  std::error_code error;
  for (int links = 0; links < kMostLinks; ++links) {
    if (!path.has_filename()) path = path.parent_path();
    if (!fs::is_symlink(path, error)) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const bool exists = fs::exists(path, error);
  if (error) cannot_write<InputError>(given, error.value());
  const fs::path written_in = (exists ? path : path.parent_path()) / ".";
  if (access(written_in.c_str(), W_OK) != 0) cannot_write<InputError>(given);
  const fs::path found = fs::canonical(written_in, error);
  if (error) cannot_write<InputError>(given, error.value());
  return exists ? found : found / path.filename();
}

// A mount point cannot be renamed, and replacing the working directory would strand the user's shell.
Place staging_place(const fs::path& output) {
  struct statx own{};
  struct statx above{};
  if (statx(AT_FDCWD, output.c_str(), 0, 0, &own) != 0) return Place::beside;
  statx(AT_FDCWD, output.parent_path().c_str(), 0, 0, &above);
  const bool is_mounted = (own.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ||
                          own.stx_dev_major != above.stx_dev_major || own.stx_dev_minor != above.stx_dev_minor;
  std::error_code ignored;
  const bool stays =
      is_mounted || fs::equivalent(output, ".", ignored) || access(output.parent_path().c_str(), W_OK) != 0;
  return stays ? Place::inside : Place::beside;
}

// As far as this user may. Access control lists are among the attributes.
void copy_permissions(const char* from, const char* to) {
  constexpr std::size_t kMostAttributeBytes = std::size_t{64} << 10;
  struct stat old{};
  if (stat(from, &old) != 0) return;
  if (chown(to, old.st_uid, old.st_gid) != 0) std::ignore = chown(to, static_cast<uid_t>(-1), old.st_gid);
  std::string names(kMostAttributeBytes, '\0');
  std::string value(kMostAttributeBytes, '\0');
  const ssize_t end = listxattr(from, names.data(), names.size());
  for (const char* name = names.data(); name < names.data() + std::max<ssize_t>(end, 0);
       name += std::string_view(name).size() + 1) {
    const ssize_t size = getxattr(from, name, value.data(), value.size());
    if (size >= 0) setxattr(to, name, value.data(), size, 0);
  }
  chmod(to, old.st_mode | S_IRWXU);
}

Descriptor create_file(const std::string& path, int flags) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, kNewFileMode));
}

// A folder that may be written but not read cannot be synced.
bool sync_path(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? file.sync() : errno == EACCES;
}

}  // namespace

PartFile::PartFile(std::string path, std::string shown, BackgroundSync* background)
    : path_(std::move(path)), shown_(std::move(shown)), background_(background) {
  // Where a file system ignores letter case, two keys could otherwise overwrite each other.
  file_ = create_file(path_, O_EXCL);
  if (!file_) cannot_write<JobError>(shown_);
}

PartFile::~PartFile() {
  if (file_) unlink(path_.c_str());
}

void PartFile::write(std::string_view bytes) {
  if (!(background_ != nullptr ? file_.write(bytes) : file_.write_behind(bytes))) cannot_write<JobError>(shown_);
  new_bytes_ += bytes.size();
  hand_over_at(16 * kMiB);
}

void PartFile::close() {
  if (!file_.close()) cannot_write<JobError>(shown_);
  // Small files reach the disk faster together than one by one.
  hand_over_at(256 * kKiB);
}

void PartFile::hand_over_at(std::uint64_t bytes) {
  if (background_ != nullptr && new_bytes_ >= bytes) background_->add(path_, std::exchange(new_bytes_, 0));
}

AtomicFolder::AtomicFolder(std::string path)
    : shown_(std::move(path)),
      path_(follow_links(shown_)),
      place_(staging_place(path_)),
      staging_(path_, place_, shown_),
      parts_(staging_.path() + "/parts"),
      moving_in_(staging_.path() + "/moving-in") {}

bool AtomicFolder::is_occupied() const { return holds_output(path_, shown_); }

bool AtomicFolder::is_half_published() const {
  return access(moving_in_.c_str(), F_OK) == 0 && access(marker_path().c_str(), F_OK) != 0;
}

std::string AtomicFolder::marker_path() const { return fs::path(path_) / kMarker; }

std::uint64_t AtomicFolder::published_bytes() const {
  std::uint64_t bytes = 0;
  std::error_code ignored;
  walk(path_, [&](const Entry& entry) {
    if (!entry.is_folder) bytes += fs::file_size(fs::path(path_) / entry.name, ignored);
  });
  return bytes;
}

std::string AtomicFolder::staged_path(std::string_view name) const { return text("{}/{}", parts_, name); }

void AtomicFolder::create_parts_folder() {
  const std::scoped_lock lock(mutex_);
  if (has_parts_folder_) return;
  staging_.create();
  if (mkdir(parts_.c_str(), kNewFolderMode) != 0 && errno != EEXIST) cannot_write<JobError>(shown_);
  // Now rather than at the end, because new files inherit from their folder.
  copy_permissions(path_.c_str(), parts_.c_str());
  has_parts_folder_ = true;
}

void AtomicFolder::create_folders_for(const std::string& name) {
  create_parts_folder();
  if (name.find('/') == std::string::npos) return;
  std::error_code error;
  fs::create_directories(fs::path(staged_path(name)).parent_path(), error);
  if (error) cannot_write<JobError>(fs::path(shown_) / name, error.value());
}

PartFile AtomicFolder::create_part(const std::string& name) {
  create_folders_for(name);
  return {staged_path(name), fs::path(shown_) / name, &background_};
}

void AtomicFolder::prepare_guest_folder(const std::string& folder) { copy_permissions(path_.c_str(), folder.c_str()); }

void AtomicFolder::adopt_part(const std::string& path, const std::string& name) {
  create_folders_for(name);
  if (!rename_without_replacing(path.c_str(), staged_path(name).c_str()))
    cannot_write<JobError>(fs::path(shown_) / name);
}

void AtomicFolder::keep_only(FunctionRef<bool(const std::string& name)> keep) {
  walk(parts_, [&](const Entry& entry) {
    const std::string path = staged_path(entry.name);
    if (entry.is_folder) {
      rmdir(path.c_str());
    } else if (!keep(entry.name) && unlink(path.c_str()) != 0) {
      cannot_write<JobError>(shown_);
    }
  });
}

// Syncing the whole file system costs one commit however many files there are, but waits for other programs' data too.
void AtomicFolder::make_durable() {
  constexpr std::size_t kMostSyncedSingly = 256;
  if (const int failure = background_.finish(); failure != 0) cannot_write<JobError>(shown_, failure);
  std::vector<std::string> names{""};
  for (std::size_t at = 0; at < names.size() && names.size() <= kMostSyncedSingly; ++at) {
    if (at > 0 && !names[at].ends_with('/')) continue;
    for (const Entry& entry : entries_of(staged_path(names[at]))) {
      names.push_back(names[at] + entry.name + (entry.is_folder ? "/" : ""));
    }
  }
  if (names.size() > kMostSyncedSingly) {
    const Descriptor folder(open(parts_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!folder || syncfs(folder.number()) != 0) cannot_write<JobError>(shown_);
    return;
  }
  for (const std::string& name : names) {
    if (!sync_path(staged_path(name))) cannot_write<JobError>(fs::path(shown_) / name);
  }
}

void AtomicFolder::publish(bool overwrite, FunctionRef<void(int descriptor)> label) {
  create_parts_folder();
  if (const Descriptor marker = create_file(staged_path(kMarker), O_TRUNC)) {
    label(marker.number());
  } else {
    cannot_write<JobError>(shown_);
  }
  make_durable();
  if (is_occupied() && !overwrite) already_exists(shown_);
  if (place_ == Place::inside || !swap_in()) move_in();
}

bool AtomicFolder::swap_in() const {
  // The first serves where there is no output yet, or an empty one.
  if (std::rename(parts_.c_str(), path_.c_str()) != 0 &&
      renameat2(AT_FDCWD, parts_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) != 0) {
    if (errno == ENOSPC || errno == EDQUOT || errno == EIO) cannot_write<JobError>(shown_);
    return false;
  }
  if (!sync_path(fs::path(path_).parent_path())) cannot_write<JobError>(shown_);
  return true;
}

void AtomicFolder::move_in() const {
  const auto require = [&](bool succeeded) {
    if (!succeeded) cannot_write<JobError>(shown_);
  };
  const fs::path output = path_;
  require(mkdir(path_.c_str(), kNewFolderMode) == 0 || errno == EEXIST);
  require(static_cast<bool>(create_file(moving_in_, 0)));
  require(unlink(marker_path().c_str()) == 0 || errno == ENOENT);
  require(sync_path(output));
  // A folder that keeps hidden files stays, and is then filled file by file.
  walk(output,
       [&](const Entry& entry) { require(std::remove((output / entry.name).c_str()) == 0 || entry.is_folder); });
  walk(parts_, [&](const Entry& entry) {
    if (entry.is_folder || entry.name == kMarker) return;
    std::error_code ignored;
    fs::create_directories((output / entry.name).parent_path(), ignored);
    require(std::rename(staged_path(entry.name).c_str(), (output / entry.name).c_str()) == 0);
  });
  require(sync_path(output));
  require(std::rename(staged_path(kMarker).c_str(), marker_path().c_str()) == 0);
  require(sync_path(output));
}

void AtomicFolder::remove_staging() noexcept {
  if (!staging_.exists()) return;
  has_parts_folder_ = false;
  try {
    dissolve(parts_, path_);
    if (is_half_published()) return;
  } catch (const std::exception&) {
    return;  // what is left is hidden, and the next job tries again
  }
  unlink(moving_in_.c_str());
  staging_.remove();
}

}  // namespace fanfold
