#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "matrix/host.h"
#include "runtime/executable.h"

namespace fanfold::dml {
class Workspace;
}

namespace fanfold::jobs {

// The programs that `eval` has asked for in one job, each compiled once. Any thread may use it.
class EvalCache {
 public:
  EvalCache(dml::Workspace& workspace, bool fuse) : workspace_(workspace), fuse_(fuse) {}

  // Both are as in dml::Workspace.
  bool takes_one_list(const NamedFunction& function);
  const runtime::Executable& compiled(const NamedFunction& function, const std::vector<std::string>& argument_names);

 private:
  dml::Workspace& workspace_;
  bool fuse_;
  std::mutex mutex_;
  std::map<NamedFunction, bool> takes_one_list_;
  std::map<std::pair<NamedFunction, std::vector<std::string>>, std::unique_ptr<const runtime::Executable>> programs_;
};

}  // namespace fanfold::jobs
