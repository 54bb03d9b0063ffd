#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace fanfold {

class Host;
namespace split {
class Ranks;
}

// What operators with effects may touch. One thread uses it at a time.
struct Context {
  // Receives each `print`, without the final newline.
  std::function<void(std::string_view)> print;

  // An unseeded `rand` draws from the stream (random_seed, random_calls++). The job sets both before each run: from
  // its seed and the group's key, or from the system's entropy.
  std::uint64_t random_seed = 0;
  std::uint64_t random_calls = 0;

  // Without it, `write` replaces only the files that this run wrote itself.
  bool overwrite = false;
  std::set<std::string> files_written;

  // What operators need from the layers above theirs. Any thread may use it. Null if the job offers none.
  const Host* host = nullptr;

  // The ranks that run the script in step. Null for one that runs alone, as the iterations of a parfor do.
  split::Ranks* ranks = nullptr;
};

}  // namespace fanfold
