#pragma once

#include <cstdint>
#include <string>

#include "trace/record/recording.h"

// What the processes of one trace agree on through its folder. Failures are std::system_error.
namespace fanfold::trace {

struct NewFile {
  std::string path;
  int descriptor;
  int restart;
};

void make_folder(const std::string& folder);

// The zero of the first process that asked. If that is this one, or the disk is full, it is `proposal`.
std::int64_t shared_zero(const std::string& folder, std::int64_t proposal);

// An empty file, with the first restart number that this role and rank have not used.
NewFile create_file(const Settings& settings);

}  // namespace fanfold::trace
