#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dml/workspace.h"
#include "runtime/executable.h"

namespace fanfold::jobs {

// The optimised forms of one function. Which one a call gets depends on its arguments alone: on those that are left
// out, on narrow matrices' widths, and on booleans and small integers, which tend to choose branches and sizes. Every
// other scalar is brought by the call, so that a loop over its values compiles nothing. Any thread may use it.
class FunctionForms {
 public:
  struct Chosen {
    std::shared_ptr<const runtime::Executable> executable;
    std::vector<Value> arguments;  // for its entry function
  };

  FunctionForms(dml::Workspace& workspace, dml::ScriptFunction function, bool fuse)
      : workspace_(workspace), function_(function), fuse_(fuse) {}

  // `values` has an entry for each parameter, which is empty for a default.
  Chosen choose(std::span<const std::optional<Value>> values);
  std::string explain();

 private:
  dml::Workspace& workspace_;
  dml::ScriptFunction function_;
  bool fuse_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const runtime::Executable>> forms_;  // by a byte for each parameter
};

}  // namespace fanfold::jobs
