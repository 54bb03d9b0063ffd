#include "jobs/apply/results.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "shuffle/key_sorter.h"

namespace fanfold::jobs {

void OutputExtent::merge(const OutputExtent& other) {
  kinds |= other.kinds;
  least_rows = std::min(least_rows, other.least_rows);
  most_rows = std::max(most_rows, other.most_rows);
  most_cols = std::max(most_cols, other.most_cols);
}

template <class T>
const T* ResultStore::copy_of(std::span<const T> items) {
  T* copy = reinterpret_cast<T*>(memory_.allocate(items.size_bytes()));
  std::uninitialized_copy(items.begin(), items.end(), copy);
  return copy;
}

GroupResult* ResultStore::add(std::string_view key, std::int64_t rows) {
  void* place = memory_.allocate(sizeof(GroupResult));
  auto* group = new (place) GroupResult{{copy_of<char>(key), key.size()}, {}, nullptr, rows};
  groups_.push_back(group);
  return group;
}

const GroupResult* ResultStore::add_success(std::string_view key, std::int64_t rows, std::span<const Value> values,
                                            std::span<const std::size_t> kept) {
  GroupResult* group = add(key, rows);
  auto* all = reinterpret_cast<Returned*>(memory_.allocate(kept.size() * sizeof(Returned)));
  bool has_nan = false;
  for (std::size_t at = 0; at < kept.size(); ++at) {
    const Value& value = values[kept[at]];
    Returned& returned = *new (all + at) Returned{value.kind()};
    extents_[at].kinds |= OutputExtent::bit(value.kind());
    if (value.is(Kind::matrix)) {
      returned.rows = value.matrix().rows();
      returned.cols = value.matrix().cols();
      returned.cells = copy_of(value.matrix().cells());
      extents_[at].merge({0, returned.rows, returned.rows, returned.cols});
      for (const double cell : value.matrix().cells()) has_nan |= std::isnan(cell);
    } else if (value.is(Kind::string)) {
      returned.rows = std::ssize(value.string());
      returned.letters = copy_of<char>(value.string());
    } else if (value.is(Kind::real)) {
      returned.real = value.real();
      has_nan |= std::isnan(value.real());
    } else {
      returned.integer = value.integer();
    }
  }
  group->returned = all;
  groups_with_nan_ += has_nan ? 1 : 0;
  return group;
}

const GroupResult* ResultStore::add_failure(std::string_view key, std::int64_t rows, std::string_view error) {
  GroupResult* group = add(key, rows);
  group->error = {copy_of<char>(error), error.size()};
  ++failures_;
  return group;
}

void ResultStore::take_over(ResultStore&& other) {
  memory_taken_over_.push_back(std::move(other.memory_));
  std::ranges::move(other.memory_taken_over_, std::back_inserter(memory_taken_over_));
  groups_.insert(groups_.end(), other.groups_.begin(), other.groups_.end());
  for (std::size_t at = 0; at < extents_.size(); ++at) extents_[at].merge(other.extents_[at]);
  failures_ += other.failures_;
  groups_with_nan_ += other.groups_with_nan_;
}

void ResultStore::sort_by_key() {
  shuffle::KeySorter().sort(std::span(groups_), [](const GroupResult* group) { return group->key; });
}

}  // namespace fanfold::jobs
