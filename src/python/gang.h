#pragma once

#include <memory>

#include "fanfold/gang.h"

namespace fanfold::python {

// _native.Gang. A job captures `gang`, and so keeps it for as long as it runs.
struct GangHandle {
  explicit GangHandle(GangOptions options);
  GangHandle(const GangHandle&) = delete;
  GangHandle& operator=(const GangHandle&) = delete;
  ~GangHandle();

  std::shared_ptr<Gang> gang;
};

}  // namespace fanfold::python
