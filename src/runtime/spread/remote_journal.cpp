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

void RemoteJournal::start() {
  const std::scoped_lock lock(mutex_);
  files_used_ = 0;
  sent_ = recorded_ = {};
}

void RemoteJournal::record(const Deed& deed) {
  {
    const std::scoped_lock lock(mutex_);
    put_deed(deeds_, deed);
    ++recorded_.of(deed);
    if (deeds_.bytes().size() >= kPageBytes) send_deeds();
  }
  courier_.wait_for_room();
}

void RemoteJournal::send_lines() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && recorded_.lines > sent_.lines) send_deeds();
}

void RemoteJournal::send_deeds() {
  net::WireWriter page;
  courier_.send(Page::deeds, page.put(std::exchange(sent_, recorded_)).put_raw(net::view_of(deeds_.take())).bytes());
}

// Cells are copied only when a page is full, so one that is written again and again costs little.
void RemoteJournal::update_in_place(Register slot, const Value& target, const PartUpdate& update) {
  const std::scoped_lock lock(writing_);
  update_shared(target, update);
  auto written = std::ranges::find(written_, slot, &Written::slot);
  if (written == written_.end()) written = written_.insert(written, {slot, &target});
  written->areas.add(Area::of(update));
  if (written->areas.cells() < kPageCells && written->areas.count() < kPageAreas) return;
  courier_.send(Page::parts, net::view_of(take_parts(*written)));
  courier_.wait_for_room();
}

net::Buffer RemoteJournal::take_parts(Written& written) {
  net::WireWriter page;
  for (const Area& area : written.areas.take()) put_deed(page, copy_of(written.slot, *written.target, area));
  return page.take();
}

Value RemoteJournal::use_file(const Operator& op, std::span<Value* const> operands) {
  List list;
  for (const Value* operand : operands) list.entries.push_back(*operand);
  net::WireWriter page;
  put_value(page.put(files_used_++).put_text(op.name), Value(std::move(list)));
  {
    const std::scoped_lock lock(mutex_);
    if (!deeds_.bytes().empty()) send_deeds();
  }
  courier_.send(Page::file, page.bytes());
  const std::string answer = courier_.wait_for_answer();
  net::WireReader in(answer, 0);
  if (const std::exception_ptr error = get_error(in)) std::rethrow_exception(error);
  return get_value(in);
}

void RemoteJournal::finish(const std::exception_ptr& error) {
  for (Written& written : std::exchange(written_, {})) {
    if (!error) put_page(last_pages_, Page::parts, net::view_of(take_parts(written)));
  }
  net::WireWriter page;
  put_error(page, error);
  const std::scoped_lock lock(mutex_);
  page.put(std::exchange(sent_, recorded_)).put_raw(net::view_of(deeds_.take()));
  put_page(last_pages_, Page::last, page.bytes());
}

}  // namespace fanfold::runtime::spread
