#pragma once

#include <arrow/type_fwd.h>

#include <condition_variable>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "table/write/table_writer.h"

namespace fanfold::jobs {

using BatchPointer = std::shared_ptr<arrow::RecordBatch>;

// Lets several threads make the numbered parts of one file, which get there in order whatever order they complete in.
// Parts are numbered from 0, and none may start before a lower one has.
class OrderedWriter {
 public:
  using Emit = FunctionRef<void(BatchPointer)>;

  // A part whose turn has not come may run ahead by `waiting_bytes` of batches, and then waits. Whole parts of up
  // to `parked_bytes` in all are left for whichever thread is writing, so that theirs can go on to the next.
  OrderedWriter(table::TableWriter& writer, std::size_t waiting_bytes, std::size_t parked_bytes = 0)
      : writer_(writer), waiting_bytes_(waiting_bytes), parking_room_(parked_bytes) {}

  // `make` emits the part's batches. The part is given up if an earlier one has failed.
  void write_part(std::int64_t number, std::optional<std::uint32_t> partition, FunctionRef<void(Emit)> make);

 private:
  struct GivenUp {};
  struct Part {
    void write();

    std::vector<table::TableWriter::Step> steps;
    std::size_t bytes = 0;
  };

  bool has_turn(std::int64_t number);
  void wait_for_turn(std::int64_t number);
  bool park(std::int64_t number, Part& part);
  void pass_turn_on();

  table::TableWriter& writer_;
  std::size_t waiting_bytes_;
  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::size_t parking_room_;
  std::map<std::int64_t, Part> parked_;
  std::int64_t turn_ = 0;
  std::int64_t first_failed_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace fanfold::jobs
