#include "tasks/queue/dispatch.h"

#include <algorithm>
#include <tuple>

namespace fanfold::tasks {
namespace {

double held_by(const Member& member) { return static_cast<double>(member.held.size()); }

// An idle slot comes before any task held in advance, and among equals the oldest poll is first.
bool is_served_later(const Member* one, const Member* other) {
  const auto place = [](const Member& member) {
    return std::tuple(held_by(member) / member.slots, member.polls.front(), member.rank);
  };
  return place(*one) > place(*other);
}

// A runner that is slow with a task gains nothing by a second copy of it.
std::optional<Task> next_new_to(const Member& member, Source& source) {
  std::vector<TaskId> passed_over;
  std::optional<Task> task = source.next_for(member.rank);
  for (; task && member.held.contains(task->id); task = source.next_for(member.rank)) passed_over.push_back(task->id);
  for (const TaskId id : passed_over) source.take_back(id);
  return task;
}

double unpark(Member& member, Time now) {
  const double parked = seconds_between(member.polls.front(), now);
  member.polls.pop_front();
  return parked;
}

}  // namespace

void answer_polls(Ledger& ledger, Source& source, Time now) {
  std::vector<Member*> waiting;
  double slots = 0;
  double held = 0;
  for (auto& [rank, member] : ledger.members()) {
    if (!member.takes_tasks()) continue;
    slots += member.slots;
    held += held_by(member);
    if (!member.polls.empty()) waiting.push_back(&member);
  }
  if (waiting.empty()) return;
  // Many polls do not entitle a runner to more than its part of what is left.
  const double share_of_a_slot = (held + static_cast<double>(source.backlog())) / slots;
  std::ranges::make_heap(waiting, is_served_later);
  while (!waiting.empty()) {
    std::ranges::pop_heap(waiting, is_served_later);
    Member& member = *waiting.back();
    const bool has_enough =
        held_by(member) >= std::max<double>(member.slots + member.ahead, share_of_a_slot * member.slots);
    const std::optional<Task> task = has_enough ? std::nullopt : next_new_to(member, source);
    if (task) {
      const Caution caution = ledger.lend(task->id, member, now);
      const std::uint64_t backlog = source.backlog();
      net::WireWriter& record = member.outbox.add(Answer::task).put(unpark(member, now)).put(backlog);
      record.put(task->id).put(caution).put_text(task->description);
    }
    if (task && !member.polls.empty()) {
      std::ranges::push_heap(waiting, is_served_later);
    } else {
      waiting.pop_back();
    }
  }
}

void time_out_polls(Member& member, double seconds, Time now) {
  while (!member.polls.empty() && seconds_between(member.polls.front(), now) >= seconds) {
    member.outbox.add(Answer::empty).put(unpark(member, now));
  }
}

}  // namespace fanfold::tasks
