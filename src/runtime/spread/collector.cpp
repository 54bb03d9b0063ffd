#include "runtime/spread/collector.h"

#include <algorithm>

#include "runtime/spread/error_wire.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {
namespace {

std::exception_ptr write_file(net::WireReader& in, Context& context) {
  static const Operator& write = *std::ranges::find(all_operators(), "write", &Operator::name);
  Value operands = get_value(in);
  in.require(operands.is(Kind::list) && operands.list().entries.size() == write.parameters.size());
  std::vector<Value*> pointers;
  for (Value& operand : operands.mutable_list().entries) pointers.push_back(&operand);
  try {
    write.run(Arguments(write, pointers, 0, context));
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

void Collector::add(net::Rank runner, std::int64_t first_block, Page page, net::Buffer bytes) {
  net::WireReader in(net::view_of(bytes), runner);
  const auto found = tasks_.find(first_block);
  in.require(page <= Page::last && found != tasks_.end() && found->second.runner == runner);
  Remote& remote = found->second;
  if (page == Page::parts) {
    receipt_(runner, remote.task, std::ssize(bytes), carry_out(page, in));
    return;
  }
  if (page == Page::last && get_error(in)) sequencer_.stop_after(first_block);
  remote.pages.emplace_back(page, std::move(bytes));
}

void Collector::catch_up() {
  while (true) {
    const auto found = tasks_.find(sequencer_.turn());
    if (found == tasks_.end() || found->second.pages.empty() || !sequencer_.is_wanted(found->second.task)) return;
    auto& [task, runner, pages] = found->second;
    const auto [page, bytes] = std::move(pages.front());
    pages.pop_front();
    Journal ended;
    try {
      ended.error = carry_out(page, net::WireReader(net::view_of(bytes), runner));
    } catch (...) {
      ended.error = std::current_exception();
      sequencer_.finish(task, ended);
      sequencer_.stop_after(Sequencer::kBeforeAll);  // the task itself may still be running
      return;
    }
    receipt_(runner, task, std::ssize(bytes), page == Page::file ? ended.error : nullptr);
    if (page != Page::last) continue;
    sequencer_.finish(task, ended);
    tasks_.erase(found);
  }
}

std::exception_ptr Collector::carry_out(Page page, net::WireReader in) {
  if (page == Page::file) return write_file(in, context_);
  std::exception_ptr error = page == Page::last ? get_error(in) : nullptr;
  while (in.left() > 0) {
    Deed deed = get_deed(in);
    in.require(variables_.admits(deed, page == Page::parts));
    variables_.carry_out(deed);
  }
  return error;
}

}  // namespace fanfold::runtime::spread
