#include "jobs/common/ordered_writer.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <vector>

namespace fanfold::jobs {

bool OrderedWriter::has_turn(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  return turn_ == number;
}

void OrderedWriter::wait_for_turn(std::int64_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return turn_ == number || first_failed_ < number; });
  if (turn_ != number) throw GivenUp();
}

bool OrderedWriter::write_part(std::int64_t number, std::optional<std::uint32_t> partition,
                               FunctionRef<void(Emit)> make) {
  std::vector<table::TableWriter::Step> waiting;
  std::size_t bytes = 0;
  const auto write_waiting = [&] {
    wait_for_turn(number);
    for (table::TableWriter::Step& step : waiting) std::exchange(step, nullptr)();
    waiting.clear();
  };
  try {
    make([&](BatchPointer batch) {
      bytes += arrow::util::TotalBufferSize(*batch);
      waiting.push_back(writer_.prepare(std::move(batch), partition));
      if (bytes > waiting_bytes_ || has_turn(number)) write_waiting();
    });
    write_waiting();
  } catch (const GivenUp&) {
    return false;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    first_failed_ = std::min(first_failed_, number);
    changed_.notify_all();
    throw;
  }
  const std::scoped_lock lock(mutex_);
  ++turn_;
  changed_.notify_all();
  return true;
}

}  // namespace fanfold::jobs
