#include "tasks/states/runs.h"

namespace fanfold::tasks {

bool Runs::contains(std::int64_t number) const {
  const auto after = ends_.upper_bound(number);
  return after != ends_.begin() && number < std::prev(after)->second;
}

std::int64_t Runs::middle_of_longest() const {
  const auto [negated_length, start] = *by_length_.begin();
  return start - (negated_length / 2);
}

void Runs::insert(std::int64_t number) {
  const std::int64_t start = contains(number - 1) ? start_of(number - 1) : number;
  if (start < number) remove_run(start);
  add_run(start, contains(number + 1) ? remove_run(number + 1) : number + 1);
}

void Runs::erase(std::int64_t number) {
  const std::int64_t start = start_of(number);
  add_run(number + 1, remove_run(start));
  add_run(start, number);
}

void Runs::add_run(std::int64_t start, std::int64_t end) {
  if (start == end) return;
  ends_.emplace(start, end);
  by_length_.emplace(start - end, start);
}

std::int64_t Runs::remove_run(std::int64_t start) {
  const std::int64_t end = ends_.extract(start).mapped();
  by_length_.erase({start - end, start});
  return end;
}

}  // namespace fanfold::tasks
