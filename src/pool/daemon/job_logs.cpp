#include "pool/daemon/job_logs.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace fanfold::pool {

JobLogs::JobLogs(std::string folder) : folder_(std::move(folder)), notices_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

std::string JobLogs::file_of(JobId job, int rank) const { return text("{}/{}/{}.log", folder_, job, rank); }

void JobLogs::make_folder(JobId job) const {
  mkdir(folder_.c_str(), 0700);
  mkdir(text("{}/{}", folder_, job).c_str(), 0700);
}

std::vector<LogPart> JobLogs::read(const ReadLogs& request) const {
  const std::int64_t share = std::max<std::int64_t>(512, (256 << 10) / std::ssize(request.offsets));
  std::vector<LogPart> parts;
  int rank = request.first_rank - 1;
  for (const std::int64_t offset : request.offsets) {
    const std::string path = file_of(request.job, ++rank);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (!file && errno == ENOENT) continue;
    struct stat status{};
    const bool is_open = file && fstat(file.number(), &status) == 0;
    if (is_open && status.st_size <= offset) continue;
    std::string bytes(is_open ? std::min(share, status.st_size - offset) : 0, '\0');
    const ssize_t got = is_open ? pread(file.number(), bytes.data(), bytes.size(), offset) : -1;
    if (got < 0) fail<JobError>("cannot read the log of rank {}: {}", rank, std::generic_category().message(errno));
    bytes.resize(got);
    if (got > 0) parts.push_back({rank, std::move(bytes), status.st_size});
  }
  return parts;
}

std::optional<int> JobLogs::watch(JobId job) {
  make_folder(job);
  const int watch = inotify_add_watch(notices_.number(), text("{}/{}", folder_, job).c_str(), IN_MODIFY | IN_ONESHOT);
  return watch < 0 ? std::nullopt : std::optional(watch);
}

void JobLogs::unwatch(int watch) { inotify_rm_watch(notices_.number(), watch); }

std::set<int> JobLogs::take_fired() {
  std::set<int> fired;
  std::array<char, 16384> buffer{};
  const ssize_t size = ::read(notices_.number(), buffer.data(), buffer.size());
  inotify_event notice{};
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(sizeof notice + notice.len)) {
    std::memcpy(&notice, buffer.data() + at, sizeof notice);
    fired.insert(notice.wd);
  }
  return fired;
}

}  // namespace fanfold::pool
