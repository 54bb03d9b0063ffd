#include "runtime/profile.h"

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace fanfold::runtime {

void Profile::measure(const void* key, FunctionRef<std::string()> name, FunctionRef<void()> work) {
  Entry& entry = entries_[key];
  if (entry.calls++ == 0) entry.name = name();
  const Clock::time_point began = Clock::now();
  work();
  entry.time += Clock::now() - began;
}

void Profile::add(const Profile& other) {
  for (const auto& [key, theirs] : other.entries_) {
    Entry& entry = entries_[key];
    entry = {theirs.name, entry.calls + theirs.calls, entry.time + theirs.time};
  }
}

std::string Profile::report(int costliest) const {
  std::vector<Entry> sorted;
  for (const auto& [key, entry] : entries_) sorted.push_back(entry);
  std::ranges::sort(sorted, std::greater(), &Entry::time);
  sorted.resize(std::min<std::size_t>(sorted.size(), std::max(costliest, 0)));
  if (sorted.empty()) return "";

  std::string table = text("{:>10} {:>12}  {}\n", "seconds", "calls", "operator or kernel");
  for (const Entry& entry : sorted) {
    table += text("{:10.6f} {:12}  {}\n", std::chrono::duration<double>(entry.time).count(), entry.calls, entry.name);
  }
  return table;
}

}  // namespace fanfold::runtime
