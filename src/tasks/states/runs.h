#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace fanfold::tasks {

// A set of numbers, kept as runs of neighbours.
class Runs {
 public:
  [[nodiscard]] bool empty() const { return ends_.empty(); }
  [[nodiscard]] bool contains(std::int64_t number) const;
  // Of a set that is not empty.
  [[nodiscard]] std::int64_t middle_of_longest() const;

  // The first takes a number that it lacks, and the second one that it has.
  void insert(std::int64_t number);
  void erase(std::int64_t number);

 private:
  void add_run(std::int64_t start, std::int64_t end);
  // Returns its end.
  std::int64_t remove_run(std::int64_t start);
  [[nodiscard]] std::int64_t start_of(std::int64_t number) const { return std::prev(ends_.upper_bound(number))->first; }

  std::map<std::int64_t, std::int64_t> ends_;                  // by their starts
  std::set<std::pair<std::int64_t, std::int64_t>> by_length_;  // the length negated, and the start
};

}  // namespace fanfold::tasks
