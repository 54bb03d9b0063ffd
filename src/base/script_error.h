#pragma once

#include <string>
#include <utility>

#include "fanfold/error.h"

namespace fanfold {

// Marks an error whose what() is a whole diagnostic that starts with its place in a script.
class Located {
 public:
  explicit Located(std::string summary) : summary_(std::move(summary)) {}
  // The message and place on one line, to fit a table cell.
  [[nodiscard]] const std::string& summary() const { return summary_; }

 private:
  std::string summary_;
};

template <class Kind>
class LocatedError : public Kind, public Located {
 public:
  LocatedError(const std::string& diagnostic, std::string summary) : Kind(diagnostic), Located(std::move(summary)) {}
};

// A script that does not compile, or that reads a bad file.
using ScriptError = LocatedError<InputError>;
// A script that failed while it ran.
using ScriptFailure = LocatedError<JobError>;

}  // namespace fanfold
