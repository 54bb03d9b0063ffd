#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "table/scan/bytes.h"

namespace fanfold::table {

// What is read, decompressed or converted at a time.
inline constexpr std::int64_t kBlockBytes = std::int64_t{1} << 20;

// Keeps what cannot be read twice where it lies: pipes, and whatever had to be decompressed or converted. A little
// stays in memory, and the rest shares a few spill files. Any threads may use it at once.
class Spool {
 public:
  // `memory` is the job's whole limit.
  Spool(std::string folder, std::size_t memory);

  // Keeps the blocks that `next_block` returns, up to the first empty one.
  Bytes keep(std::string name, FunctionRef<std::string_view()> next_block);

  [[nodiscard]] const std::string& folder() const { return folder_; }
  // What one thread may hold to decode a piece. A reader that would need more goes by way of the disk.
  [[nodiscard]] std::int64_t reader_allowance() const { return reader_allowance_; }

 private:
  class Loan;

  bool take_room(std::int64_t bytes);

  std::string folder_;
  std::int64_t reader_allowance_;
  std::mutex mutex_;
  std::condition_variable file_returned_;
  std::int64_t room_;
  int files_ = 0;
  std::vector<std::shared_ptr<SpillFile>> idle_files_;
};

}  // namespace fanfold::table
