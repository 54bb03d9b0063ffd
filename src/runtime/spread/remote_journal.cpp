#include "runtime/spread/remote_journal.h"

#include "base/memory.h"
#include "runtime/spread/error_wire.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

constexpr std::size_t kPageBytes = kMiB;
constexpr Index kPageCells = kPageBytes / sizeof(double);
constexpr std::size_t kPageAreas = 1 << 14;

// A deed that gives the area what it holds now.
Deed copy_of(Register slot, const Value& target, const Area& area) {
  Value held;
  if (target.is(Kind::list)) {
    const auto entries = target.list().entries.begin();
    held = Value(List{{entries + area.top, entries + area.bottom}});
  } else if (area.cells() == 1) {
    held = Value(target.matrix().at(area.top, area.left));
  } else {
    Context none;
    held = run_operator(operator_of(Form::index), none, target, Value(area.top + 1), Value(area.bottom),
                        Value(area.left + 1), Value(area.right));
  }
  return {Deed::Is::update, slot, {area.top, area.rows(), area.left, area.cols(), std::move(held)}};
}

}  // namespace

void RemoteJournal::start(Task task) {
  const std::scoped_lock lock(mutex_);
  task_ = task;
  has_turn_ = false;
}

void RemoteJournal::record(const Deed& deed) {
  {
    const std::scoped_lock lock(mutex_);
    put_deed(deeds_, deed);
    has_lines_ = has_lines_ || deed.is == Deed::Is::line;
    if (deeds_.bytes().size() >= kPageBytes) send_deeds();
  }
  courier_.wait_for_room(task_);
}

void RemoteJournal::send_lines() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && has_lines_) send_deeds();
}

void RemoteJournal::send_deeds() {
  has_lines_ = false;
  courier_.send(task_, Page::deeds, net::view_of(deeds_.take()));
}

// Cells are copied only when a page is full, so one that is written again and again costs little.
void RemoteJournal::update_in_place(Register slot, const Value& target, const PartUpdate& update) {
  const std::scoped_lock lock(writing_);
  update_shared(target, update);
  auto written = std::ranges::find(written_, slot, &Written::slot);
  if (written == written_.end()) written = written_.insert(written, {slot, &target});
  written->areas.add(Area::of(update));
  if (written->areas.cells() < kPageCells && written->areas.count() < kPageAreas) return;
  send_parts(*written);
  courier_.wait_for_room(task_);
}

void RemoteJournal::send_parts(Written& written) {
  net::WireWriter page;
  for (const Area& area : written.areas.take()) put_deed(page, copy_of(written.slot, *written.target, area));
  if (!page.bytes().empty()) courier_.send(task_, Page::parts, page.bytes());
}

void RemoteJournal::wait_for_turn() {
  if (has_turn_) return;
  {
    const std::scoped_lock lock(mutex_);
    send_deeds();
  }
  courier_.wait_until_taken(task_);
  has_turn_ = true;
}

void RemoteJournal::write_file(std::span<Value* const> operands) {
  wait_for_turn();
  List list;
  for (const Value* operand : operands) list.entries.push_back(*operand);
  net::WireWriter page;
  put_value(page, Value(std::move(list)));
  {
    const std::scoped_lock lock(mutex_);
    if (!deeds_.bytes().empty()) send_deeds();
  }
  courier_.send(task_, Page::file, page.bytes());
  courier_.wait_until_taken(task_);
}

void RemoteJournal::finish(const std::exception_ptr& error) {
  for (Written& written : std::exchange(written_, {})) {
    if (!error) send_parts(written);
  }
  net::WireWriter page;
  put_error(page, error);
  const std::scoped_lock lock(mutex_);
  has_lines_ = false;
  courier_.send(task_, Page::last, page.put_raw(net::view_of(deeds_.take())).bytes());
}

}  // namespace fanfold::runtime::spread
