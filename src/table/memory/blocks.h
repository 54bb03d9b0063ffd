#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "fanfold/memory_table.h"
#include "table/scan/bytes.h"

namespace fanfold::table {

// Some rows of a block, which one thread reads: slices of the batches that came, or else Arrow IPC in a spill file.
struct Stretch {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;  // an estimate
  std::vector<arrow::ArrayVector> batches;
  Bytes spilled;
  std::vector<std::int64_t> spilled_sizes;  // of each column, decoded
};

struct Block {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<Stretch> stretches;
};

// What a MemoryTable holds, whose methods these are. Any threads may use it at once.
class Blocks {
 public:
  using ByNumber = std::map<std::int64_t, std::shared_ptr<const Block>>;

  explicit Blocks(MemoryTable::Options options);

  // Throws InputError or Cancelled, and then has no such block.
  void add(std::int64_t number, ArrowArrayStream* stream, MemoryTable::Rows rows, const JobControl& control);

  [[nodiscard]] const std::string& name() const { return options_.name; }
  [[nodiscard]] ByNumber all() const;

 private:
  class Intake;

  bool take_room(std::int64_t bytes);
  std::shared_ptr<SpillFile> spill_file();

  MemoryTable::Options options_;
  mutable std::mutex mutex_;  // guards what follows
  std::int64_t room_;         // for streamed rows
  std::shared_ptr<SpillFile> spill_;
  ByNumber blocks_;
};

}  // namespace fanfold::table

struct fanfold::MemoryTable::State : table::Blocks {
  using Blocks::Blocks;
};
