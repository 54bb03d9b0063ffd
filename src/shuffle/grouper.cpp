#include "shuffle/grouper.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/parallel.h"
#include "fanfold/trace.h"

namespace fanfold::shuffle {
namespace {

const trace::Name kGroup("find groups", 0, "groups");

// The usual layout, a fixed one with a key of one number, in a form that leaves the loops over it no branches.
struct ShortKeyLayout {
  static constexpr std::size_t kLeastWidth = sizeof(std::uint64_t);

  static bool suits(const RecordLayout& layout) {
    return layout.has_fixed_width() && layout.key_width >= kLeastWidth && layout.key_width <= table::KeyEnds::kWholeKey;
  }

  [[nodiscard]] std::string_view key(Record record) const {
    if (key_width < kLeastWidth || key_width > table::KeyEnds::kWholeKey) __builtin_unreachable();
    return {record + head_bytes, key_width};
  }
  [[nodiscard]] Record next(Record record) const { return record + record_bytes; }

  std::size_t head_bytes;
  std::size_t key_width;
  std::size_t record_bytes;
};

}  // namespace

std::span<Group> Grouper::group(std::span<const Run> runs, const RecordLayout& layout) {
  trace::Scope grouping(kGroup);
  const std::span<Slice> slices = cut_into_slices(runs);
  const auto find_groups = [&](const auto& known) {
    parallel_for(std::ssize(slices), [&](std::int64_t slice) { number_keys(slices[slice], known); });
    lay_out_groups(slices);
    parallel_for(std::ssize(slices), [&](std::int64_t slice) { place_records(slices[slice], known); });
  };
  if (ShortKeyLayout::suits(layout)) {
    find_groups(ShortKeyLayout{layout.head_bytes, layout.key_width, layout.least_bytes()});
  } else {
    find_groups(layout);
  }
  grouping.close_with(std::ssize(groups_));
  return groups_;
}

std::span<Grouper::Slice> Grouper::cut_into_slices(std::span<const Run> runs) {
  constexpr std::size_t kSliceRows = std::size_t{1} << 19;
  std::size_t count = 0;
  std::size_t rows = 0;
  std::size_t end = 0;
  do {
    const std::size_t begin = end;
    if (count == slices_.size()) slices_.emplace_back();
    Slice& slice = slices_[count++];
    slice.first_row = rows;
    while (end < runs.size() && rows - slice.first_row < kSliceRows) rows += runs[end++].rows;
    slice.runs = runs.subspan(begin, end - begin);
  } while (end < runs.size());
  resize_discarding(key_numbers_, rows);
  resize_discarding(records_, rows);
  return {slices_.data(), count};
}

template <class Layout>
void Grouper::number_keys(Slice& slice, const Layout layout) {
  slice.keys.clear();
  std::uint32_t* const first = key_numbers_.data() + slice.first_row;
  std::uint32_t* numbers = first;
  for (std::size_t index = 0; index < slice.runs.size(); ++index) {
    // Runs are too short for the processor to learn to fetch ahead, so each fetches the next as it goes.
    const Run run = slice.runs[index];
    const Record ahead = slice.runs[std::min(index + 1, slice.runs.size() - 1)].first;
    Record record = run.first;
    for (std::size_t row = 0; row < run.rows; ++row, record = layout.next(record)) {
      __builtin_prefetch(ahead + (record - run.first), 0, 2);
      *numbers++ = slice.keys.number_of(layout.key(record));
    }
  }
  // Counting has its own loop because a store to an address not yet known would hold up the look-ups after it.
  slice.rows.assign(slice.keys.size(), 0);
  for (const std::uint32_t number : std::span(first, numbers)) ++slice.rows[number];
}

// The first slice's table takes in the others' keys, so its numbers become the groups' numbers.
void Grouper::lay_out_groups(std::span<Slice> slices) {
  KeyTable& all_keys = slices.front().keys;
  std::vector<std::size_t> group_rows = slices.front().rows;
  for (const Slice& slice : slices.subspan(1)) {
    for (std::uint32_t number = 0; number < slice.rows.size(); ++number) {
      const std::uint32_t group = all_keys.number_of(slice.keys.key(number));
      group_rows.resize(all_keys.size());
      group_rows[group] += slice.rows[number];
    }
  }

  groups_.clear();
  Record* next = records_.data();
  for (std::uint32_t group = 0; group < group_rows.size(); ++group) {
    groups_.push_back({all_keys.key(group), {next, 0}});
    next += group_rows[group];
  }

  for (Slice& slice : slices) {
    slice.cursors.resize(slice.rows.size());
    for (std::uint32_t number = 0; number < slice.rows.size(); ++number) {
      const bool is_first = &slice == &slices.front();
      std::span<Record>& records = groups_[is_first ? number : all_keys.number_of(slice.keys.key(number))].records;
      slice.cursors[number] = records.data() + records.size();
      records = {records.data(), records.size() + slice.rows[number]};
    }
  }
}

template <class Layout>
void Grouper::place_records(Slice& slice, const Layout layout) {
  const std::uint32_t* numbers = key_numbers_.data() + slice.first_row;
  Record** cursors = slice.cursors.data();
  std::array<Record*, 256> block{};
  for (const Run run : slice.runs) {
    Record record = run.first;
    for (std::size_t first = 0; first < run.rows; first += block.size()) {
      // In one loop, reading each cursor would wait for the store through the one before.
      const auto places = std::span(block).first(std::min(block.size(), run.rows - first));
      for (Record*& place : places) place = cursors[*numbers++]++;
      for (Record* place : places) *place = std::exchange(record, layout.next(record));
    }
  }
}

}  // namespace fanfold::shuffle
