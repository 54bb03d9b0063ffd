#include "jobs/elastic/job_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/atomic_file.h"
#include "base/system_text.h"

namespace fanfold::jobs {
namespace {

constexpr const char* kVersionKey = "fanfold_job_file";
constexpr int kVersion = 1;
constexpr std::size_t kMostBytes = 4096;

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.number(), &status);
  return status;
}

bool is_at(const Descriptor& file, const std::string& path) {
  const struct stat own = status_of(file);
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && named.st_dev == own.st_dev && named.st_ino == own.st_ino;
}

// Null unless it is a job file, of any version.
nlohmann::json contents_of(const Descriptor& file) {
  if (!S_ISREG(status_of(file).st_mode)) return {};
  std::string bytes(kMostBytes, '\0');
  bytes.resize(std::max<ssize_t>(0, read(file.number(), bytes.data(), bytes.size())));
  const auto contents = nlohmann::json::parse(bytes, nullptr, /*allow_exceptions=*/false);
  return contents.contains(kVersionKey) ? contents : nlohmann::json();
}

bool lock(const Descriptor& file) {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(file.number(), F_OFD_SETLK, &whole) == 0;
}

// The dead job's file at `path`, locked against others who would replace it. Empty if nothing is there.
Descriptor claim_existing(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) cannot_write<InputError>(path);
    return {};
  }
  if (S_ISLNK(status.st_mode)) fail<InputError>("the job file `{}` is a symbolic link; name the file itself", path);
  const bool is_own = S_ISREG(status.st_mode) && status.st_uid == geteuid();
  Descriptor file(is_own ? open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1);
  if (!file || contents_of(file).is_null())
    fail<InputError>("`{}` exists, and is not a job file of yours; give --job-file another name", path);
  const bool is_locked = lock(file);
  if (!is_locked && errno != EAGAIN && errno != EACCES)
    fail<InputError>("cannot tell whether the job of `{}` is running ({}); if not, remove it", path, last_error());
  if (!is_locked || !is_at(file, path)) fail<InputError>("the job file `{}` belongs to a job that is running", path);
  return file;
}

}  // namespace

std::optional<JobAddress> read_job_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) fail<InputError>("cannot read the job file `{}`: {}", path, last_error());
  const nlohmann::json contents = contents_of(file);
  if (contents.is_null()) fail<InputError>("`{}` is not a job file; a job started with --job-file writes one", path);
  const struct stat status = status_of(file);
  if (status.st_uid != geteuid()) fail<InputError>("the job file `{}` belongs to another user", path);
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    fail<InputError>("others can read or change the job file `{}`, which holds a secret; run chmod 600 on it", path);
  if (contents[kVersionKey] != kVersion) {
    fail<InputError>("the job file `{}` has format version {}, but this fanfold reads only {}", path,
                     contents[kVersionKey].dump(), kVersion);
  }
  const auto field = [&](const char* name) {
    if (!contents.contains(name) || !contents[name].is_string())
      fail<InputError>("the job file `{}` is damaged: it has no `{}`", path, name);
    return contents[name].get<std::string>();
  };
  return JobAddress{field("root"), field("secret"), field("network")};
}

JobFile::JobFile(std::string path, const JobAddress& address) : path_(std::move(path)) {
  const Descriptor dead = claim_existing(path_);
  std::string draft = path_ + ".XXXXXX";
  file_ = Descriptor(mkostemp(draft.data(), O_CLOEXEC));
  if (!file_) cannot_write<InputError>(path_);
  lock(file_);  // where there are no locks, other jobs find that out too
  const nlohmann::ordered_json contents{
      {kVersionKey, kVersion}, {"root", address.root}, {"secret", address.secret}, {"network", address.network}};
  const bool is_published =
      file_.write(contents.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n") && file_.sync() &&
      (dead ? rename(draft.c_str(), path_.c_str()) == 0 : rename_without_replacing(draft.c_str(), path_.c_str()));
  if (is_published) return;
  const int cause = errno;
  unlink(draft.c_str());
  cannot_write<InputError>(path_, cause);
}

JobFile::~JobFile() {
  if (is_at(file_, path_)) unlink(path_.c_str());
}

void JobFile::check_room(const std::string& path) {
  claim_existing(path);
  if (access((std::filesystem::path(path).parent_path() / ".").c_str(), W_OK) != 0) cannot_write<InputError>(path);
}

}  // namespace fanfold::jobs
