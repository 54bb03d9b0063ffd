#include "table/scan/spool.h"

#include <algorithm>
#include <utility>

namespace fanfold::table {

// A spill file for one thread alone, so that what it appends lies in one stretch.
class Spool::Loan {
 public:
  explicit Loan(Spool& spool) : spool_(spool) {
    constexpr int kMostFiles = 8;
    std::unique_lock lock(spool.mutex_);
    spool.file_returned_.wait(lock, [&] { return !spool.idle_files_.empty() || spool.files_ < kMostFiles; });
    if (spool.idle_files_.empty()) {
      file_ = std::make_shared<SpillFile>(spool.folder_);
      ++spool.files_;
    } else {
      file_ = std::move(spool.idle_files_.back());
      spool.idle_files_.pop_back();
    }
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    const std::scoped_lock lock(spool_.mutex_);
    spool_.idle_files_.push_back(std::move(file_));
    spool_.file_returned_.notify_all();
  }

  [[nodiscard]] const std::shared_ptr<SpillFile>& file() const { return file_; }

 private:
  Spool& spool_;
  std::shared_ptr<SpillFile> file_;
};

Spool::Spool(std::string folder, std::size_t memory)
    : folder_(std::move(folder)),
      reader_allowance_(std::clamp<std::int64_t>(static_cast<std::int64_t>(memory / 8), 16 << 20, 256 << 20)),
      room_(std::min<std::int64_t>(static_cast<std::int64_t>(memory / 64), 16 << 20)) {}

bool Spool::take_room(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > room_) return false;
  room_ -= bytes;
  return true;
}

Bytes Spool::keep(std::string name, FunctionRef<std::string_view()> next_block) {
  std::string start;
  std::string_view block = next_block();
  for (; !block.empty() && std::ssize(start) + std::ssize(block) <= kBlockBytes; block = next_block()) start += block;
  Bytes kept{std::move(name), std::ssize(start)};
  if (block.empty() && take_room(kept.size)) {
    kept.held = arrow::Buffer::FromString(std::move(start));
    return kept;
  }

  const Loan loan(*this);
  SpillFile& file = *loan.file();
  // Arrow's buffers may be mapped where they lie, so they must stay aligned.
  constexpr std::uint64_t kAlignment = 64;
  file.append(std::string(-file.size() % kAlignment, '\0'));
  kept.spill = loan.file();
  kept.spill_offset = static_cast<std::int64_t>(file.append(start));
  for (; !block.empty(); block = next_block()) file.append(block);
  kept.size = static_cast<std::int64_t>(file.size()) - kept.spill_offset;
  return kept;
}

}  // namespace fanfold::table
