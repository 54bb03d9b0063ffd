#pragma once

#include <memory>
#include <set>
#include <string>

#include "base/job_facts.h"
#include "dml/workspace.h"
#include "jobs/ensemble/messages.h"
#include "runtime/executable.h"

namespace fanfold::jobs {

// A model in DML, checked and compiled. Any threads may run it.
class ScriptModel {
 public:
  struct Function {
    SourceSpan result;  // where it is declared
    ir::Program as_written;
    runtime::Executable executable;
  };

  // Throws InputError.
  explicit ScriptModel(const ModelSource& source);

  [[nodiscard]] dml::Workspace& workspace() { return workspace_; }
  // The arguments, and the text of the model and of all that it sources.
  [[nodiscard]] const JobFacts& facts() const { return facts_; }

  [[nodiscard]] const Function& init() const { return *init_; }
  [[nodiscard]] const Function& step() const { return *step_; }
  [[nodiscard]] const Function& log_weight() const { return *log_weight_; }
  // Null if it has none.
  [[nodiscard]] const Function* summary() const { return summary_.get(); }

 private:
  struct Role;

  std::unique_ptr<Function> compile(const dml::Module& module, const Role& role, const ModelSource& source);
  void require_all_used(const ModelSource& source) const;

  dml::Workspace workspace_;
  std::set<std::string> settings_;  // the names that --arg can give
  std::unique_ptr<Function> init_;
  std::unique_ptr<Function> step_;
  std::unique_ptr<Function> log_weight_;
  std::unique_ptr<Function> summary_;
  JobFacts facts_;
};

}  // namespace fanfold::jobs
