#include "shuffle/copied_records.h"

#include <algorithm>

namespace fanfold::shuffle {

std::size_t CopiedRecords::append(std::span<const Record> records, const RecordLayout& record_layout) {
  // Sorted records lie all over memory, and this many misses can be under way at once.
  constexpr std::size_t kFetchedAhead = 16;
  if (records.empty()) return 0;
  const RecordLayout layout = record_layout;
  const std::size_t held = records_.size();
  const std::size_t first_bytes = layout.next(records.front()) - records.front();
  if (held == 0) resize_discarding(buffer_, std::max(kMostBytes, first_bytes));
  const std::size_t most = std::min(records.size(), most_rows_ - held);
  records_.resize(held + most);

  Record* const copies = records_.data() + held;
  char* out = buffer_.data() + used_;
  const char* const end = buffer_.data() + buffer_.size();
  std::size_t count = 0;
  for (; count < most; ++count) {
    const Record ahead = records[std::min(count + kFetchedAhead, records.size() - 1)];
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + first_bytes - 1);
    const std::ptrdiff_t size = layout.next(records[count]) - records[count];
    if (size > end - out) break;
    std::memcpy(out, records[count], size);
    copies[count] = out;
    out += size;
  }
  used_ = out - buffer_.data();
  records_.resize(held + count);
  return count;
}

}  // namespace fanfold::shuffle
