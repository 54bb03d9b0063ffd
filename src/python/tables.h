#pragma once

#include <memory>

#include "fanfold/memory_table.h"

namespace fanfold::python {

// _native.MemoryTable. A job captures `table`, and so keeps it for as long as it runs.
struct TableHandle {
  std::shared_ptr<MemoryTable> table;
};

}  // namespace fanfold::python
