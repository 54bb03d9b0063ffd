#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "fanfold/control.h"

struct ArrowArrayStream;  // of the Arrow C stream interface, so the caller may use any version of Arrow, or none

namespace [[gnu::visibility("default")]] fanfold {

// A job's input, given as numbered blocks of Arrow data instead of files. Its rows are those of the blocks in the order
// of their numbers, and their columns are matched as those of files are. In a gang, each rank adds some of the blocks,
// or none, and their rows leave it only through the shuffle. Several jobs may read one table, also at once.
class MemoryTable {
 public:
  struct Options {
    std::string name = "the table";  // for messages
    // Batches are kept as they come, without a copy. Those of a stream that makes them as it goes are spilled beyond
    // a share of this, which is as in TableJobOptions.
    std::uint64_t memory = 0;
    std::string spill_dir;
  };
  // Whether the caller holds a block's rows in any case, so that spilling them would free nothing.
  enum class Rows : std::uint8_t { held, streamed };

  explicit MemoryTable(Options options);
  ~MemoryTable();

  // Reads the stream to its end and releases it, even if it throws. Any threads may call it at once, before any job.
  void add(std::int64_t number, ArrowArrayStream* stream, Rows rows, const JobControl& control = {});

  struct [[gnu::visibility("hidden")]] State;
  // For fanfold's own jobs.
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// Takes a job's output instead of a file.
struct TableReceiver {
  // If set, a part is a partition, as in a folder, and goes to the rank that owns it, also if it is empty. If not, the
  // parts are stretches of the table that a single file would hold, at least one, and all go to rank 0.
  bool by_partition = false;
  // Called once for each part, one at a time and in rising order. It must move or release `rows`, which stay valid
  // after the job. It may block, which holds the job back, and what it throws ends the job.
  std::function<void(std::int64_t part, ArrowArrayStream* rows)> take;
};

}  // namespace fanfold
