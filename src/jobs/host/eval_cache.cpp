#include "jobs/host/eval_cache.h"

#include "dml/workspace.h"

namespace fanfold::jobs {

bool EvalCache::takes_one_list(const NamedFunction& function) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = takes_one_list_.find(function); known != takes_one_list_.end()) return known->second;
  return takes_one_list_.emplace(function, workspace_.takes_one_list(function)).first->second;
}

const runtime::Executable& EvalCache::compiled(const NamedFunction& function,
                                               const std::vector<std::string>& argument_names) {
  const std::scoped_lock lock(mutex_);
  auto& program = programs_[{function, argument_names}];
  if (!program) {
    program = std::make_unique<const runtime::Executable>(workspace_.compile_eval(function, argument_names),
                                                          runtime::CompileOptions{.fuse = fuse_});
  }
  return *program;
}

}  // namespace fanfold::jobs
