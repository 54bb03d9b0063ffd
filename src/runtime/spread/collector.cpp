#include "runtime/spread/collector.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/spread/error_wire.h"
#include "runtime/spread/value_wire.h"

namespace fanfold::runtime::spread {

bool Collector::add(Task task, net::WireReader& in, std::optional<Sender> sender) {
  bool has_failed = false;
  while (in.left() > 0) {
    const auto page = in.get<Page>();
    const std::string_view bytes = in.get_text();
    in.require(page <= Page::last);
    net::WireReader content(bytes, sender ? sender->runner : 0);
    if (page == Page::parts) {
      while (content.left() > 0) {
        Deed deed = get_deed(content);
        in.require(variables_.admits(deed, true));
        variables_.carry_out(deed);
      }
      if (sender) receipt_(*sender, std::ssize(bytes), {});
      continue;
    }
    has_failed = page == Page::last && get_error(content);
    tasks_.try_emplace(task.begin, task).first->second.pages.push_back({page, std::string(bytes), sender});
    waiting_bytes_ += std::ssize(bytes);
  }
  if (has_failed) sequencer_.stop_after(task.begin);
  return has_failed;
}

void Collector::add_recalled(Task task, net::WireReader& in) {
  auto page = Page::parts;
  for (net::WireReader pages = in; pages.left() > 0; pages.get_text()) page = pages.get<Page>();
  if (page != Page::last) fail<InputError>("cannot resume: the record of a task is damaged; remove it to start again");
  add(task, in);
}

void Collector::catch_up() {
  while (true) {
    const auto found = tasks_.find(sequencer_.turn());
    if (found == tasks_.end() || found->second.pages.empty() || !sequencer_.is_wanted(found->second.task)) return;
    Remote& remote = found->second;
    const Waiting next = std::move(remote.pages.front());
    remote.pages.pop_front();
    Journal ended;
    try {
      ended.error = carry_out(remote, next);
    } catch (...) {
      ended.error = std::current_exception();
      sequencer_.finish(remote.task, ended);
      sequencer_.stop_after(Sequencer::kBeforeAll);  // the task itself may still be running
      return;
    }
    if (next.page != Page::last) continue;
    sequencer_.finish(remote.task, ended);
    tasks_.erase(found);
  }
}

std::exception_ptr Collector::carry_out(Remote& remote, const Waiting& waiting) {
  net::WireReader in(waiting.bytes, waiting.sender ? waiting.sender->runner : 0);
  if (waiting.page == Page::file) {
    const std::string& answer = use_file(remote, in, !waiting.sender);
    release(waiting, answer);
    net::WireReader outcome(answer, 0);
    // A task that an earlier run has finished cannot be told.
    if (const std::exception_ptr error = waiting.sender ? nullptr : get_error(outcome)) std::rethrow_exception(error);
    return nullptr;
  }
  std::exception_ptr error = waiting.page == Page::last ? get_error(in) : nullptr;
  carry_out_deeds(remote, in);
  release(waiting);
  return error;
}

void Collector::carry_out_deeds(Remote& remote, net::WireReader& in) {
  for (auto count = in.get<DeedCount>(); in.left() > 0;) {
    Deed deed = get_deed(in);
    in.require(variables_.admits(deed, false));
    if (++count.of(deed) <= remote.done.of(deed)) continue;
    ++remote.done.of(deed);
    variables_.carry_out(deed);
  }
}

const std::string& Collector::use_file(Remote& remote, net::WireReader& in, bool is_recalled) {
  const auto number = in.get<std::uint64_t>();
  if (number < remote.answers.size()) return remote.answers[number];
  const std::string_view name = in.get_text();
  in.require(number == remote.answers.size() && (name == "read" || name == "write"));
  const Operator& op = *std::ranges::find(all_operators(), name, &Operator::name);
  Value operands = get_value(in);
  in.require(operands.is(Kind::list) && operands.list().entries.size() == op.parameters.size());
  std::vector<Value*> pointers;
  for (Value& operand : operands.mutable_list().entries) pointers.push_back(&operand);

  Value result;
  std::exception_ptr error;
  try {
    if (!is_recalled || name == "write") result = op.run(Arguments(op, pointers, 0, context_));
  } catch (...) {
    error = std::current_exception();
  }
  net::WireWriter answer;
  put_error(answer, error);
  put_value(answer, result);
  return remote.answers.emplace_back(answer.bytes());
}

void Collector::release(const Waiting& waiting, std::string_view answer) {
  waiting_bytes_ -= std::ssize(waiting.bytes);
  if (waiting.sender) receipt_(*waiting.sender, std::ssize(waiting.bytes), answer);
}

}  // namespace fanfold::runtime::spread
