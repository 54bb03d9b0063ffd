#include "jobs/common/ordered_writer.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <vector>

#include "fanfold/trace.h"

namespace fanfold::jobs {
namespace {

const trace::Name kWaitForTurn("wait for turn", FANFOLD_TRACE_WAITING);

}  // namespace

bool OrderedWriter::has_turn(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  return turn_ == number;
}

void OrderedWriter::wait_for_turn(std::int64_t number) {
  std::unique_lock lock(mutex_);
  if (turn_ == number) return;
  const trace::Scope waiting(kWaitForTurn, number);
  changed_.wait(lock, [&] { return turn_ == number || first_failed_ < number; });
  if (turn_ != number) throw GivenUp();
}

void OrderedWriter::Part::write() {
  for (table::TableWriter::Step& step : steps) std::exchange(step, nullptr)();
  steps.clear();
}

// Waits until there is room, or else until its turn has come.
bool OrderedWriter::park(std::int64_t number, Part& part) {
  std::unique_lock lock(mutex_);
  const auto can_go_on = [&] { return turn_ == number || first_failed_ < number || part.bytes < parking_room_; };
  if (!can_go_on()) {
    const trace::Scope waiting(kWaitForTurn, number);
    changed_.wait(lock, can_go_on);
  }
  if (turn_ == number || first_failed_ < number) return false;
  parking_room_ -= part.bytes;
  parked_.emplace(number, std::move(part));
  return true;
}

void OrderedWriter::pass_turn_on() {
  std::unique_lock lock(mutex_);
  while (auto next = parked_.extract(++turn_)) {
    lock.unlock();
    next.mapped().write();
    lock.lock();
    parking_room_ += next.mapped().bytes;
    changed_.notify_all();
  }
  changed_.notify_all();
}

void OrderedWriter::write_part(std::int64_t number, std::optional<std::uint32_t> partition,
                               FunctionRef<void(Emit)> make) {
  Part part;
  const auto write_waiting = [&] {
    wait_for_turn(number);
    part.write();
  };
  try {
    make([&](BatchPointer batch) {
      part.bytes += arrow::util::TotalBufferSize(*batch);
      part.steps.push_back(writer_.prepare(std::move(batch), partition));
      if (part.bytes > waiting_bytes_ || has_turn(number)) write_waiting();
    });
    if (park(number, part)) return;
    write_waiting();
    pass_turn_on();
  } catch (const GivenUp&) {
    return;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    first_failed_ = std::min(first_failed_, number);
    changed_.notify_all();
    throw;
  }
}

}  // namespace fanfold::jobs
