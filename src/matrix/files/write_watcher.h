#pragma once

#include <string>

namespace fanfold::files {

// A Host that is also this is told of each file just before `write` puts it in place.
class WriteWatcher {
 public:
  // `path` is as in Context::files_written.
  virtual void will_publish(const std::string& path) const = 0;

 protected:
  ~WriteWatcher() = default;
};

}  // namespace fanfold::files
