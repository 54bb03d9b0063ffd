#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "shuffle/device/algorithms.h"
#include "shuffle/device/kernels/launcher.h"
#include "shuffle/device/kernels/reduction.h"

// Sorts records: short keys by radix, on only the bytes in which they differ, and long ones by merging. No encoded key
// is the start of another, so the zeros that stand for bytes past a key's end never make a tie.
namespace fanfold::shuffle::device::kernels {

inline constexpr std::uint64_t kRadixWords = 5;

struct NumberedRun {
  Record first;
  std::uint64_t first_row;
};

// For these two, `runs` ends with one that only tells the number of rows.
struct RecordOfFixedWidth {
  FANFOLD_PORTABLE Record operator()(std::uint64_t row) const {
    std::uint64_t low = 0;
    for (std::uint64_t high = runs.size - 1; high - low > 1;) {
      const std::uint64_t middle = (low + high) / 2;
      (runs.items[middle].first_row <= row ? low : high) = middle;
    }
    return runs.items[low].first + ((row - runs.items[low].first_row) * width);
  }

  List<NumberedRun> runs;
  std::uint64_t width;
};

// Only a record tells where the next starts, so a thread walks each run. A run is at most a batch's rows.
struct WalkRun {
  FANFOLD_PORTABLE void operator()(std::uint64_t run) const {
    Record record = runs.items[run].first;
    const std::uint64_t end = runs.items[run + 1].first_row;
    for (std::uint64_t row = runs.items[run].first_row; row < end; ++row) {
      records[row] = record;
      record += whole_record(record, layout).size;
    }
  }

  List<NumberedRun> runs;
  RecordLayout layout;
  Record* records;
};

struct Spread {
  std::uint64_t differing[kRadixWords];  // the bits in which some key is not as the first
  std::uint64_t longest;
};

struct SpreadOfRow {
  FANFOLD_PORTABLE Spread operator()(std::uint64_t row) const {
    const Bytes first = sort_key_of(records[0], by);
    const Bytes key = sort_key_of(records[row], by);
    Spread spread{{}, key.size};
    for (std::uint64_t at = 0; at < kRadixWords; ++at)
      spread.differing[at] = word_at(key, 8 * at) ^ word_at(first, 8 * at);
    return spread;
  }

  const Record* records;
  SortKey by;
};

struct JoinSpreads {
  FANFOLD_PORTABLE Spread operator()(Spread left, const Spread& right) const {
    for (std::uint64_t at = 0; at < kRadixWords; ++at) left.differing[at] |= right.differing[at];
    if (right.longest > left.longest) left.longest = right.longest;
    return left;
  }
};

// Up to eight of a key's bytes, as a number.
struct Digits {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t row) const {
    const Bytes key = sort_key_of(records[row], by);
    std::uint64_t number = 0;
    for (unsigned digit = 0; digit < count; ++digit) {
      const std::uint64_t at = (places >> (8 * digit)) & 0xffU;
      number = (number << 8U) | (at < key.size ? load(key.data + at, 1) : 0);
    }
    return number;
  }

  const Record* records;
  SortKey by;
  std::uint64_t places;  // a byte for each digit, the most significant's lowest
  unsigned count;
};

struct Entry {
  std::uint64_t digits;  // the first in which keys differ, which settle most comparisons
  std::uint64_t row;
};

struct EntryOfRow {
  FANFOLD_PORTABLE Entry operator()(std::uint64_t row) const { return {digits(row), row}; }

  Digits digits;
};

struct RowOfEntry {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t position) const { return entries[position].row; }

  const Entry* entries;
};

struct KeyIsLess {
  FANFOLD_PORTABLE bool operator()(const Entry& left, const Entry& right) const {
    if (left.digits != right.digits) return left.digits < right.digits;
    const Bytes one = sort_key_of(records[left.row], by);
    const Bytes other = sort_key_of(records[right.row], by);
    for (std::uint64_t at = 0; at < one.size && at < other.size; at += 8) {
      const std::uint64_t word = word_at(one, at);
      const std::uint64_t other_word = word_at(other, at);
      if (word != other_word) return table::byte_swapped(word) < table::byte_swapped(other_word);
    }
    return one.size < other.size;
  }

  const Record* records;
  SortKey by;
};

struct BytesOfRecord {
  FANFOLD_PORTABLE std::uint64_t operator()(std::uint64_t row) const { return whole_record(records[row], layout).size; }

  const Record* records;
  RecordLayout layout;
};

struct Gather {
  FANFOLD_PORTABLE void operator()(std::uint64_t position) const {
    WordWriter out(sorted + starts[position]);
    out.put({records[order[position]], starts[position + 1] - starts[position]});
    out.finish();
  }

  const Record* records;
  const Index* order;
  Starts starts;
  char* sorted;
};

inline const Record* find_records(Launcher& launcher, std::span<const DeviceRun> runs, const RecordLayout& layout) {
  std::vector<NumberedRun> numbered;
  std::uint64_t rows = 0;
  for (const DeviceRun& run : runs) {
    launcher.require_on_device(run.first, run.volume.bytes);
    numbered.push_back({run.first, rows});
    rows += run.volume.rows;
  }
  numbered.push_back({nullptr, rows});
  auto* const records = launcher.allocate<Record>(rows);
  if (layout.has_fixed_width()) {
    launcher.tabulate(records, rows, RecordOfFixedWidth{launcher.send(numbered), layout.least_bytes()});
  } else {
    launcher.for_each(runs.size(), WalkRun{launcher.send(numbered), layout, records});
  }
  return records;
}

inline void order_by_key(Launcher& launcher, const Ordering& ordering, const Record* records, const SortKey& by) {
  const auto spread = reduce<Spread>(launcher, ordering.rows, SpreadOfRow{records, by}, JoinSpreads{});
  std::vector<std::uint64_t> places;
  for (std::uint64_t at = 0; at < 8 * kRadixWords; ++at) {
    if (((spread.differing[at / 8] >> (8 * (at % 8))) & 0xffU) != 0) places.push_back(at);
  }
  const auto digits_at = [&](std::size_t first, std::size_t end) {
    Digits digits{records, by, 0, static_cast<unsigned>(end - first)};
    for (std::size_t at = first; at < end; ++at) digits.places |= places[at] << (8 * (at - first));
    return digits;
  };

  if (spread.longest > 8 * kRadixWords) {
    auto* const entries = launcher.allocate<Entry>(ordering.rows);
    launcher.tabulate(entries, ordering.rows, EntryOfRow{digits_at(0, std::min<std::size_t>(places.size(), 8))});
    launcher.merge_sort(entries, ordering.rows, KeyIsLess{records, by});
    launcher.tabulate(ordering.order, ordering.rows, RowOfEntry{entries});
    return;
  }
  // The least significant first.
  for (std::size_t end = places.size(); end > 0;) {
    const Digits digits = digits_at(end - std::min<std::size_t>(end, 4), end);
    launcher.sort_by(ordering, digits.count, digits);
    end -= digits.count;
  }
}

inline void sort_records(std::span<const DeviceRun> runs, const SortKey& by, char* sorted, Scratch& scratch) {
  Volume volume;
  for (const DeviceRun& run : runs) volume += run.volume;
  if (volume.rows == 0) return;
  require_indexable(volume.rows);
  Launcher launcher(scratch);
  launcher.require_on_device(sorted, volume.bytes);
  const Record* const records = find_records(launcher, runs, by.layout);
  const Ordering ordering = in_given_order(launcher, volume.rows);
  order_by_key(launcher, ordering, records, by);
  const Starts starts = launcher.starts_of(ordering, by.layout, BytesOfRecord{records, by.layout});
  launcher.for_each(volume.rows, Gather{records, ordering.order, starts, sorted});
}

}  // namespace fanfold::shuffle::device::kernels
