#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "base/large_vector.h"

namespace fanfold::shuffle {

// Sorts items by their encoded keys, ties in their first order. It reuses its memory from one sort to the next, and
// uses several threads for many items.
class KeySorter {
 public:
  template <class Item, class KeyOf>
  void sort(std::span<Item*> items, const KeyOf& key_of) {
    if (!sort_entries(items.size(), [&](std::size_t index) { return key_of(items[index]); })) return;
    // The prefixes have served, so they can hold the items while these change places.
    for (Entry& entry : entries_) entry.prefix = std::bit_cast<std::uint64_t>(items[entry.index]);
    for (std::size_t at = 0; at < items.size(); ++at) items[at] = std::bit_cast<Item*>(entries_[at].prefix);
  }

 private:
  using KeyAt = FunctionRef<std::string_view(std::size_t)>;
  struct Entry {
    std::uint64_t prefix;  // eight bytes from where the keys start to differ, which settle most comparisons
    std::size_t index;
  };

  // False if the items are in order already.
  bool sort_entries(std::size_t count, KeyAt key_at);
  template <class Less>
  void sample_sort(const Less& less);

  LargeVector<Entry> entries_;
  LargeVector<Entry> spare_;
};

}  // namespace fanfold::shuffle
