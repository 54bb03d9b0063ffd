#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/restart.h"
#include "base/staging_folder.h"

namespace fanfold {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// What a path leads to.
struct Target {
  fs::path path;
  int descriptor = -1;  // where it names one of this process's own, as /dev/stdout does
  fs::file_status status;

  [[nodiscard]] bool is_stream() const { return descriptor >= 0 || fs::is_other(status); }
};

Target resolve(const std::string& given) {
  constexpr int kMostLinks = 40;
  if (given.empty() || given.find('\0') != std::string::npos) fail<InputError>("`{}` is not a file name", given);
  std::error_code ignored;
  Target target{.path = given, .status = fs::status(given, ignored)};
  if (fs::is_directory(target.status) || given.ends_with('/')) cannot_write<InputError>(given, EISDIR);
  for (int links = 0; fs::is_symlink(target.path, ignored); ++links) {
    if (links == kMostLinks) cannot_write<InputError>(given, ELOOP);
    if (fs::equivalent(folder_of(target.path), "/proc/self/fd", ignored)) {
      const std::string number = target.path.filename();
      std::from_chars(number.data(), number.data() + number.size(), target.descriptor);
      break;
    }
    target.path = folder_of(target.path) / fs::read_symlink(target.path, ignored);
  }
  return target;
}

bool link_descriptor(int descriptor, const char* name) {
  return linkat(AT_FDCWD, text("/proc/self/fd/{}", descriptor).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

bool rename_without_replacing(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  // NFS lacks the flag, but a hard link is just as exclusive.
  if ((errno != EINVAL && errno != ENOSYS) || link(from, to) != 0) return false;
  unlink(from);
  return true;
}

void already_exists(const std::string& path) {
  fail<InputError>("`{}` already exists; pass --overwrite to replace it", path);
}

AtomicFile::AtomicFile(std::string path, StagingFolder* staging) : path_(std::move(path)), staging_(staging) {
  const Target target = resolve(path_);
  if (target.descriptor >= 0) {
    // Opening the path anew would lose the position in a file that the shell redirected to.
    file_ = Descriptor(fcntl(target.descriptor, F_DUPFD_CLOEXEC, 0));
  } else if (target.is_stream()) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  } else {
    destination_ = target.path;
    create_temporary();
  }
  if (!file_) cannot_write<InputError>(path_);
  // A private file stays private when it is replaced.
  if (!is_stream() && fs::exists(target.status)) {
    fchmod(descriptor(), static_cast<mode_t>(target.status.permissions() & fs::perms::all));
  }
}

AtomicFile::~AtomicFile() {
  if (!hidden_name_.empty()) unlink(hidden_name_.c_str());
}

void AtomicFile::create_temporary() {
  // An unnamed file can be given a name only through /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(open(folder_of(destination_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
    if (file_) return;
  }
  claim_hidden_name([this](const char* name) {
    file_ = Descriptor(open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode));
    return static_cast<bool>(file_);
  });
}

// Offers `create` names until one is free. There is none if it fails for another reason.
void AtomicFile::claim_hidden_name(FunctionRef<bool(const char* name)> create) {
  if (staging_ != nullptr) {
    staging_->create();
    unlink(staging_->file_path().c_str());
    if (create(staging_->file_path().c_str())) hidden_name_ = staging_->file_path();
    return;
  }
  static std::atomic<unsigned> attempts = 0;
  do {
    std::string name = folder_of(destination_) / text(".fanfold-{}-{}.tmp", getpid(), attempts++);
    if (create(name.c_str())) hidden_name_ = std::move(name);
  } while (hidden_name_.empty() && errno == EEXIST);
}

void AtomicFile::refuse_existing(const std::string& path) {
  const Target target = resolve(path);
  if (fs::exists(target.status) && !target.is_stream() && !is_from_earlier_run(path)) already_exists(path);
}

bool AtomicFile::names_stream(const std::string& path) { return resolve(path).is_stream(); }

void AtomicFile::write(std::string_view bytes) {
  if (!(is_stream() ? file_.write(bytes) : file_.write_behind(bytes))) cannot_write<JobError>(path_);
}

void AtomicFile::publish(Existing existing) {
  if (!is_stream()) {
    mark_as_own(descriptor());
    if (is_from_earlier_run(destination_)) existing = Existing::replace;
    // Network file systems report a full disk only now, and after a power cut the name must not outlive the data.
    if (!file_.sync()) cannot_write<JobError>(path_);
    bool named = hidden_name_.empty() && link_descriptor(descriptor(), destination_.c_str());
    if (!named && hidden_name_.empty() && errno == EEXIST && existing == Existing::replace) {
      claim_hidden_name([this](const char* name) { return link_descriptor(descriptor(), name); });
    }
    if (!hidden_name_.empty()) {
      named = existing == Existing::replace ? std::rename(hidden_name_.c_str(), destination_.c_str()) == 0
                                            : rename_without_replacing(hidden_name_.c_str(), destination_.c_str());
    }
    if (!named && errno == EEXIST) already_exists(path_);
    if (!named) cannot_write<JobError>(path_);
    hidden_name_.clear();
  }
  file_ = {};
}

}  // namespace fanfold
