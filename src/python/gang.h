#pragma once

#include <atomic>
#include <memory>

#include "fanfold/gang.h"

namespace fanfold::python {

// _native.Gang. A job captures `gang`, and so keeps it for as long as it runs.
struct GangHandle {
  explicit GangHandle(GangOptions options);

  // Ends the wait for other ranks.
  std::shared_ptr<std::atomic<const std::atomic<bool>*>> stop;
  std::shared_ptr<Gang> gang;
};

}  // namespace fanfold::python
