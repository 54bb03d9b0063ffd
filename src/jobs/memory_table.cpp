#include "fanfold/memory_table.h"

#include "table/memory/blocks.h"

namespace fanfold {

MemoryTable::MemoryTable(Options options) : state_(std::make_unique<State>(std::move(options))) {}

MemoryTable::~MemoryTable() = default;

void MemoryTable::add(std::int64_t number, ArrowArrayStream* stream, Rows rows, const JobControl& control) {
  state_->add(number, stream, rows, control);
}

}  // namespace fanfold
