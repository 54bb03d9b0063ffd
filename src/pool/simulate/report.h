#pragma once

#include <string>
#include <vector>

#include "pool/simulate/simulator.h"

namespace fanfold::pool::simulate {

// {"time": 1.5, "event": "start", "job": "train", "task": "worker-0", "node": "n1"}, and a line break.
[[nodiscard]] std::string json_line(const Event& event);

// Waits, utilisation and lost work, for a person.
[[nodiscard]] std::string report(const Outcome& outcome);

// A sentence for each job that was refused, or was left waiting.
[[nodiscard]] std::vector<std::string> stranded_jobs(const Outcome& outcome);

}  // namespace fanfold::pool::simulate
