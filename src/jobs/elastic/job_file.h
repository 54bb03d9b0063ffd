#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"

namespace fanfold::jobs {

// What a process needs to join a job. The fields are as in GangOptions.
struct JobAddress {
  std::string root;
  std::string secret;
  std::string network;
};

// Empty if there is no such file. Throws InputError for one that is no job file, or that others could have read.
std::optional<JobAddress> read_job_file(const std::string& path);

// A job file, for as long as its job runs. A lock on it tells other jobs that this one is alive.
class JobFile {
 public:
  // Throws InputError unless there is nothing at `path`, or the job file of a job of this user's that has died.
  JobFile(std::string path, const JobAddress& address);
  JobFile(const JobFile&) = delete;
  JobFile& operator=(const JobFile&) = delete;
  ~JobFile();

  // Throws what the constructor would, so that a job can fail before it does any work.
  static void check_room(const std::string& path);

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace fanfold::jobs
