#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/large_vector.h"
#include "shuffle/record.h"

namespace fanfold::shuffle {

// Sorts records by an encoded key, ties in their first order, with a radix sort on the bits in which the keys differ.
// It reuses its memory from one sort to the next, and uses several threads for many records.
class KeySorter {
 public:
  struct Entry {
    std::uint64_t word;  // the eight bytes of the key that are being sorted on
    Record record;
  };
  static constexpr std::size_t kBytesPerRecord = 2 * sizeof(Entry);

  void sort(std::span<Record> records, const SortKey& key);
  // The result is valid until the next call.
  [[nodiscard]] std::span<const Record> sorted(std::span<const Run> runs, const SortKey& key);

 private:
  template <class ForEachRecord>
  void sort_entries(std::size_t count, Record first, Record another, const ForEachRecord& for_each_record,
                    const SortKey& key);

  LargeVector<Entry> entries_;
  LargeVector<Entry> spare_;
};

}  // namespace fanfold::shuffle
