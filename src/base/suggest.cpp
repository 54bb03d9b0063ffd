#include "base/suggest.h"

#include <algorithm>
#include <cctype>
#include <vector>

namespace fanfold {
namespace {

constexpr std::size_t kEdit = 4;
constexpr std::size_t kCaseChange = 1;
constexpr std::size_t kLongestCompared = 200;

std::size_t replacement_cost(unsigned char a, unsigned char b) {
  if (a == b) return 0;
  return std::tolower(a) == std::tolower(b) ? kCaseChange : kEdit;
}

// Edit distance in which swapping two neighbours is one edit.
std::size_t distance(std::string_view a, std::string_view b) {
  a = a.substr(0, kLongestCompared);
  b = b.substr(0, kLongestCompared);
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j <= b.size(); ++j) row[j] = j * kEdit;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i * kEdit;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({previous[j] + kEdit, row[j - 1] + kEdit, previous[j - 1] + replacement_cost(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + kEdit);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> nearest_name(std::string_view name, std::span<const std::string> candidates) {
  std::optional<std::string> nearest;
  std::size_t least = 0;
  for (const std::string& candidate : candidates) {
    const std::size_t edits = distance(name, candidate);
    if (!nearest || edits < least) {
      nearest = candidate;
      least = edits;
    }
  }
  return nearest;
}

std::optional<std::string> similar_name(std::string_view name, std::span<const std::string> candidates) {
  auto nearest = nearest_name(name, candidates);
  const std::size_t allowed = std::max((name.size() + 1) / 3 * kEdit, name.size() * kCaseChange);
  if (nearest && distance(name, *nearest) > allowed) return std::nullopt;
  return nearest;
}

}  // namespace fanfold
