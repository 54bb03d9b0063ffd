#include "trace/report/time_order.h"

#include <algorithm>
#include <tuple>

namespace fanfold::trace {

void in_time_order(std::vector<std::span<const Event>> threads,
                   FunctionRef<void(const Event& event, std::uint32_t thread)> visit) {
  const auto next_of = [&](std::uint32_t thread) {
    const Event& next = threads[thread].front();
    return std::tuple(next.time, next.kind == Event::Kind::end, thread);
  };
  const auto is_later = [&](std::uint32_t left, std::uint32_t right) { return next_of(left) > next_of(right); };

  std::vector<std::uint32_t> heap;
  for (std::uint32_t thread = 0; thread < threads.size(); ++thread) {
    if (!threads[thread].empty()) heap.push_back(thread);
  }
  std::ranges::make_heap(heap, is_later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, is_later);
    std::span<const Event>& events = threads[heap.back()];
    visit(events.front(), heap.back());
    events = events.subspan(1);
    if (events.empty()) {
      heap.pop_back();
    } else {
      std::ranges::push_heap(heap, is_later);
    }
  }
}

}  // namespace fanfold::trace
