#pragma once

#include <string>
#include <vector>

#include "pool/client/messages.h"

namespace fanfold::pool {

// The Volcano Jobs of a file, where `-` is standard input. What is ignored is added to `warnings`.
std::vector<SubmittedJob> jobs_of_file(const std::string& path, std::vector<std::string>& warnings);

// With this process's environment, working folder and umask.
Submit submission_of(std::vector<SubmittedJob> jobs);

}  // namespace fanfold::pool
