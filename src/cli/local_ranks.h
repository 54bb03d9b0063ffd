#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace fanfold::cli {

// The processes of `--ranks N`. This one is rank 0, and the others are forks of it, which saves loading the program
// again and passing on the secret. They die with it, however it dies.
class LocalRanks {
 public:
  LocalRanks() = default;
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;
  // Gives them a moment to end by themselves.
  ~LocalRanks();

  // Whether the machine and this process's limits leave room for so many, with UCX and a connection to each.
  static bool fit_limits(int ranks);

  // Call it on the main thread, before any job. It returns in each process, with its rank.
  int start(int ranks);
  // "rank 2 was killed by signal 9 (Killed)" for the first that has ended, or empty.
  [[nodiscard]] std::string first_death(bool by_signal_only) const;
  void kill_all();

 private:
  std::vector<pid_t> others_;
};

}  // namespace fanfold::cli
