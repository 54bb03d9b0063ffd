#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "pool/client/messages.h"

namespace fanfold::pool {

// The ranks' output, which lies in the daemon's private folder and is found by numbers alone.
class JobLogs {
 public:
  explicit JobLogs(std::string folder);

  [[nodiscard]] std::string file_of(JobId job, int rank) const;
  // Trouble shows when a task cannot open its log.
  void make_folder(JobId job) const;

  // A bounded amount, to which every rank with something new contributes.
  [[nodiscard]] std::vector<LogPart> read(const ReadLogs& request) const;

  // Readable once a watched job's log has grown. It is -1 if the system allows no watching.
  [[nodiscard]] int descriptor() const { return notices_.number(); }
  // For the next write only, so a talkative job whose reader has left costs nothing.
  std::optional<int> watch(JobId job);
  void unwatch(int watch);
  std::set<int> take_fired();

 private:
  std::string folder_;
  Descriptor notices_;
};

}  // namespace fanfold::pool
