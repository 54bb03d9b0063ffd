#pragma once

#include <optional>

#include "pool/client/client.h"

namespace fanfold::pool {

// To standard output, where the lines of several ranks get their rank in front. `follows` goes on to the job's end.
void print_logs(Client& client, JobId job, std::optional<int> only_rank, bool follows);

// Throws JobError if it cannot.
void print(std::string_view bytes);

}  // namespace fanfold::pool
